package relays_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/harness"
)

func TestARelayThatAlwaysClosesIsDialledSparinglyUntilTheMailExpires(t *testing.T) {
	t.Parallel()
	harness.Binary(t) // built before the clock starts
	began := time.Now()
	relay := relaytest.Start(t, relaytest.Options{Script: relaytest.On(relaytest.Greeting, relaytest.Action{HangUp: true})})
	server := serve(t, relay.URL(), "--max-age", "1s", "--lease", "2s")
	for _, id := range sendAll(t, server, 10, ana) {
		m := final(t, server, id, "failed expired: failed/0")
		mentions(t, fmt.Sprint(m.History), "closed the connection")
		if m.Attempts != 0 {
			t.Errorf("%d attempts", m.Attempts)
		}
	}
	if most := 20 + int(time.Since(began).Seconds()); relay.Dials() > most {
		t.Errorf("%d dials, want at most %d", relay.Dials(), most)
	}
}

func TestAConnectionClosedForIdlenessCostsNothing(t *testing.T) {
	t.Parallel()
	relay := relaytest.Start(t, relaytest.Options{IdleTimeout: time.Second})
	// A retry would take an hour.
	server := harness.StartServer(t, "--smtp-url", relay.URL(), "--retry-min", "1h")
	sentAtOnce(t, server, relay, server.Send(t, draft(ana)).ID)
	harness.Eventually(t, "the relay to close", func() error {
		if relay.Connections() > 0 {
			return errors.New("a connection is open")
		}
		return nil
	})
	sentAtOnce(t, server, relay, server.Send(t, draft(ana)).ID)
}

func TestDeadlinesFreeAPoolThatHasGoneSilent(t *testing.T) {
	t.Parallel()
	relay := relaytest.Start(t, relaytest.Options{Script: relaytest.On("RCPT", relaytest.Action{Silence: true})})
	server := serve(t, relay.URL("connections=3"), "--smtp-timeout", "700ms")
	ids := sendAll(t, server, 12, ana)
	awaitFirstRelay(t, server, false, "timed out")
	relay.SetScript(nil)
	sentAtOnce(t, server, relay, ids...)
}

func TestARelayThatAllowsTwoConnectionsGetsAllMailOverThem(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	allowed := map[int]bool{}
	later := func(c relaytest.Command) relaytest.Action {
		mu.Lock()
		defer mu.Unlock()
		if c.Verb != "MAIL" || allowed[c.Connection] {
			return relaytest.Action{}
		}
		if len(allowed) < 2 {
			allowed[c.Connection] = true
			return relaytest.Action{}
		}
		return relaytest.Action{Reply: "432 4.3.2 Concurrent connections limit exceeded"}
	}
	for name, options := range map[string]relaytest.Options{"421 greeting": {MaxConnections: 2}, "432 later": {Script: later}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options.Delay = 10 * time.Millisecond
			relay := relaytest.Start(t, options)
			server := serve(t, relay.URL())
			sentAtOnce(t, server, relay, server.Send(t, draft(ana)).ID) // One connection is up before any is refused.
			sentAtOnce(t, server, relay, sendAll(t, server, 100, ana)...)
			if relay.Dials() <= 2 {
				t.Errorf("only %d dials, so none was refused", relay.Dials())
			}
			server.Stop()
			if log := server.Output(); strings.Contains(log, "relay is down") {
				t.Errorf("the relay was taken for down:\n%s", log)
			}
		})
	}
}

func TestAMessageThatEndsEveryConnectionHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	relay := relaytest.Start(t, relaytest.Options{Script: relaytest.Refuse(bo, "421 4.7.0 not now")})
	server := serve(t, relay.URL("connections=1"))
	server.Send(t, draft(bo))
	harness.Eventually(t, "it to be tried again", func() error {
		if relay.Dials() < 3 {
			return fmt.Errorf("%d dials", relay.Dials())
		}
		return nil
	})
	sentAtOnce(t, server, relay, sendAll(t, server, 5, ana)...)
}

func TestConnectionsRateAndMaxRecipientsAreKept(t *testing.T) {
	t.Parallel()
	t.Run("connections", func(t *testing.T) {
		t.Parallel()
		relay := relaytest.Start(t, relaytest.Options{Delay: 20 * time.Millisecond})
		server := serve(t, relay.URL("connections=3"))
		sentAtOnce(t, server, relay, sendAll(t, server, 60, ana)...)
		if relay.Dials() != 3 {
			t.Errorf("%d connections", relay.Dials())
		}
	})
	t.Run("rate counts recipients", func(t *testing.T) {
		t.Parallel()
		relay := relaytest.Start(t, relaytest.Options{})
		server := serve(t, relay.URL("rate=20/s"))
		began := time.Now()
		sendAll(t, server, 10, ana, bo)
		// Only a lower bound is checked, which a slow machine cannot break.
		for i, mail := range relay.Wait(t, 10) {
			if earliest := time.Duration(i)*100*time.Millisecond - 20*time.Millisecond; mail.At.Sub(began) < earliest {
				t.Errorf("message %d came after %v, want at least %v", i, mail.At.Sub(began), earliest)
			}
		}
	})
	t.Run("max_recipients", func(t *testing.T) {
		t.Parallel()
		relay := relaytest.Start(t, relaytest.Options{})
		server := serve(t, relay.URL("max_recipients=2"))
		m := final(t, server, server.Send(t, draft(ana, bo, cy, "di@example.org", "ed@example.org")).ID, "sent:"+strings.Repeat(" sent/250", 5))
		if got := copiesOf(relay, m.MessageID); got != "ab cd e" || m.Attempts != 1 {
			t.Errorf("the relay has %q after %d attempts", got, m.Attempts)
		}
	})
}
