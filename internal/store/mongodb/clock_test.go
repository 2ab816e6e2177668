package mongodb

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/store/storetest"
	"github.com/mensajero/mensajero/test/harness"
)

func TestTheClockDistrustsSlowAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c clock
		for _, step := range []struct {
			what                   string
			ahead, roundTrip, want time.Duration
		}{
			{"a first answer, however slow", time.Hour, 8 * time.Second, time.Hour},
			{"a less slow one", 2 * time.Hour, 4 * time.Second, 2 * time.Hour},
			{"a prompt one", -time.Hour, 2 * time.Millisecond, -time.Hour},
			{"a slow one after that", time.Hour, 4 * time.Second, -time.Hour},
			{"another prompt one", time.Minute, 100 * time.Millisecond, time.Minute},
		} {
			asked := time.Now()
			time.Sleep(step.roundTrip)
			c.observe(asked.Add(step.roundTrip/2+step.ahead), asked, time.Now())
			time.Sleep(time.Minute)
			storetest.WantEqual(t, "the clock's lead after "+step.what, time.Until(c.now()), step.want)
		}
	})
}

func testLeaseClock(t *testing.T, f fixture) {
	wantOrphans := func(when string, want int) {
		t.Helper()
		found, err := f.Store.Orphans(t.Context(), 10)
		harness.Must(t, err)
		storetest.WantEqual(t, "orphans "+when, len(found), want)
	}
	f.Insert(storetest.Sample(message.Sending))
	f.advance(2 * time.Hour)
	f.Insert(storetest.Sample(message.Sending), storetest.Sample(message.Queued))
	f.Claim(1)
	wantOrphans("two hours later on the database's clock", 1)

	f.db.clock.roundTrip = time.Hour // any new reading is better, even on a loaded machine
	_, err := f.Store.Heartbeat(t.Context(), store.Node{Name: "a"})
	harness.Must(t, err)
	wantOrphans("once a heartbeat has read the clock again", 0)
}
