package teams_test

import (
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/audit"
	"github.com/mensajero/mensajero/test/harness"
)

func TestOneMessagePassesAnotherKeysBacklog(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		relay := relaytest.Start(t, relaytest.Options{})
		c := start(t, store, settings([]string{relay.URL("quota=14/s")}, "news", "shop"))
		backlog := audit.Size(t, 1000, 100_000)
		c.load("news", mailOf("news", 1), backlog)

		// passes sends one message, and returns how long after it was due the relay had it.
		passes := func(through harness.Client, draft harness.Object) time.Duration {
			m := through.Send(t, draft)
			due := m.CreatedAt
			if m.Status == "scheduled" {
				due = m.NextAttemptAt
			}
			c.as("shop", 0).AwaitStatus(t, m.ID, "sent")
			mail := relay.Mail()
			return mail[slices.IndexFunc(mail, func(got relaytest.Mail) bool { return got.MessageID == m.MessageID })].At.Sub(due)
		}
		ways := map[string]func(int) time.Duration{
			"due at once": func(i int) time.Duration { return passes(c.as("shop", i), mailOf("shop", 1)) },
			"due later": func(i int) time.Duration {
				return passes(c.as("shop", i), with(mailOf("shop", 1), "scheduled_at", time.Now().Add(time.Second).Format(time.RFC3339Nano)))
			},
		}
		if store.MongoURI != "" {
			unreachable := harness.File(t, settings([]string{"smtp://" + harness.Address(t)}, "news", "shop"))
			other := c.launch(unreachable)
			other.AwaitReady()
			ways["accepted by a node that cannot send"] = func(int) time.Duration { return passes(other.WithKey("shop"), mailOf("shop", 1)) }
		}
		for _, pace := range []string{"quota=14/s", "rate=14/s"} {
			c.reload(settings([]string{relay.URL(pace)}, "news", "shop"))
			for way, try := range ways {
				var slowest time.Duration
				for i := range audit.Size(t, 1, 6) {
					slowest = max(slowest, try(i))
				}
				audit.AtMost(t, "at "+pace+", the slowest message "+way, slowest, 3*time.Second)
			}
		}
		if sent := recipientsOf("news", relay.Mail()); sent == 0 || sent >= backlog {
			t.Errorf("%d of the backlog of %d were sent meanwhile", sent, backlog)
		}
	})
}

func TestBacklogsGetEvenSharesAmongManyIdleKeys(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		keys := []string{"early", "late", "wide"}
		for i := range 197 {
			keys = append(keys, "idle"+strconv.Itoa(i)+", limit: 1000/h")
		}
		each := audit.Size(t, 300, 9000)
		relay := relaytest.Start(t, relaytest.Options{})
		// Recipients are shared evenly while mail waits for the relay, so that must be slower than the store.
		// Each node has the rate to itself.
		c := start(t, store, settings([]string{relay.URL("rate=" + strconv.Itoa(min(each/6, 600)/nodesOn(store)) + "/s")}, keys...))
		resume := c.pause()
		c.load("early", mailOf("early", 1), 2*each)
		c.load("late", mailOf("late", 1), each)
		c.load("wide", mailOf("wide", 3), each/3)
		resume()

		mail := relay.Wait(t, each)
		early, late, wide := recipientsOf("early", mail), recipientsOf("late", mail), recipientsOf("wide", mail)
		t.Logf("recipients of each key: %d, %d and %d", early, late, wide)
		var furthest audit.Percent
		for _, got := range []int{early, late, wide} {
			furthest = max(furthest, audit.Percent(math.Ceil(100*math.Abs(float64(3*got)/float64(early+late+wide)-1))))
		}
		audit.AtMost(t, "the furthest from an even share", furthest, 15)

		// A busy machine holds up the store, and the keys then get an even number of messages instead. At
		// any speed, alike keys get the same, and the wide one gets no fewer recipients and no more messages.
		narrow := float64(early+late) / 2
		if math.Abs(float64(early)-narrow) > 0.15*narrow || float64(wide) < 0.85*narrow || float64(wide)/3 > 1.15*narrow {
			t.Error("the shares are even neither in recipients nor in messages")
		}
	})
}
