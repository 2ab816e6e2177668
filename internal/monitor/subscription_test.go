package monitor

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mensajero/mensajero/internal/message"
)

func everything(message.Event) bool { return true }

// queued takes the ids of the events that a subscription holds.
func queued(s *Subscription) (ids []string) {
	for len(s.Events()) > 0 {
		ids = append(ids, (<-s.Events()).ID)
	}
	return ids
}

func TestAThousandSubscribersOfWhichSomeNeverRead(t *testing.T) {
	// Those who never read are sent everything, so that they overflow. The others share it out.
	const subscribers, deaf, shares, events = 1000, 100, 50, 1100
	synctest.Test(t, func(t *testing.T) {
		h := start(t)
		var neverRead []*Subscription
		for range deaf {
			neverRead = append(neverRead, h.Subscribe(everything))
		}
		var readers sync.WaitGroup
		for i := range subscribers - deaf {
			share := i % shares
			s := h.Subscribe(func(e message.Event) bool { return e.Attempts%shares == share })
			readers.Go(func() {
				for want := share; want < events; want += shares {
					if got := (<-s.Events()).Attempts; got != want {
						t.Errorf("reader %d heard event %d, want %d", i, got, want)
					}
				}
			})
		}

		// Were a publisher or a reader ever to wait for the deaf, the bubble would report a deadlock.
		for i := range events {
			h.Publish(message.Event{Attempts: i})
		}
		readers.Wait()
		synctest.Wait()

		for _, s := range neverRead {
			if missed, again := s.Missed(), s.Missed(); missed != events-matchingBuffer || again != 0 {
				t.Fatalf("missed %d and then %d, want %d and then 0", missed, again, events-matchingBuffer)
			}
		}
	})
}

func TestSubscriptionsSurviveARestartOfTheBus(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := start(t)
		s := h.Subscribe(func(e message.Event) bool {
			if e.ID == "poison" {
				panic("tripped")
			}
			return true
		})
		h.Observe(Validation, time.Millisecond, "")
		synctest.Wait()
		h.Publish(message.Event{ID: "poison"})
		synctest.Wait()
		h.Publish(message.Event{ID: "during"})
		time.Sleep(time.Second)
		h.Publish(message.Event{ID: "after"})
		synctest.Wait()

		if got := queued(s); !slices.Equal(got, []string{"during", "after"}) {
			t.Errorf("heard %q", got)
		}
		if waiting, _ := h.stages[Validation].observations.take(); len(waiting) > 0 {
			t.Error("an observation was stranded when its timer died with the bus")
		}
		if r := report(t, h, Validation); r.Processed != 1 {
			t.Errorf("processed is %d after the restart, want 1", r.Processed)
		}
		// The bus, and after it the monitors' supervisor.
		wantSeries(t, h, map[string]float64{`actor_restarts_total{directive="restart",subtree="monitoring"}`: 2})
	})
}

func TestSubscribersHearOnlyWhatTheyAskedForUntilTheyClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := start(t)
		first, second, other := h.SubscribeID("a"), h.SubscribeID("a"), h.SubscribeID("b")
		owned := h.Subscribe(func(e message.Event) bool { return e.Owner == "shop" })
		h.Publish(message.Event{ID: "a"})
		h.Publish(message.Event{ID: "c", Owner: "shop"})
		synctest.Wait()
		first.Close()
		owned.Close()
		h.Publish(message.Event{ID: "a", Owner: "shop"})
		synctest.Wait()

		for s, want := range map[*Subscription][]string{first: {"a"}, second: {"a", "a"}, other: nil, owned: {"c"}} {
			if got := queued(s); !slices.Equal(got, want) {
				t.Errorf("heard %q, want %q", got, want)
			}
			s.Close()
		}
		if h.Listeners() != 0 || len(h.subscribers.byID) != 0 {
			t.Errorf("%d listeners and %d ids are left", h.Listeners(), len(h.subscribers.byID))
		}
	})
}

func TestOnFirstListener(t *testing.T) {
	h := start(t)
	calls := 0
	h.OnFirstListener(func() { calls++ })
	first, second := h.SubscribeID("a"), h.Subscribe(everything)
	first.Close()
	second.Close()
	h.SubscribeID("b").Close()
	if calls != 2 {
		t.Errorf("called %d times, and the listeners rose from zero twice", calls)
	}
}
