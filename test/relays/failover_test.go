package relays_test

import (
	"testing"
	"time"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/harness"
)

func TestFailoverGoesInOrderAndComesBack(t *testing.T) {
	t.Parallel()
	// The ports are reserved, so that no other test takes one while its relay is stopped.
	start := func() *relaytest.Relay { return relaytest.Start(t, relaytest.Options{Addr: harness.Address(t)}) }
	first, second, third := start(), start(), start()
	server := serve(t, first.URL("name=first"), "--smtp-url", second.URL("name=second"), "--smtp-url", third.URL("name=third"))
	sentBy := func(relay *relaytest.Relay, name string) {
		t.Helper()
		ids := sendAll(t, server, 5, ana)
		sentAtOnce(t, server, relay, ids...)
		if got := server.Message(t, ids[0]).Recipients[0].Relay; got != name {
			t.Errorf("the recipient's relay is %q, want %q", got, name)
		}
	}
	sentBy(first, "first")
	first.Stop()
	sentBy(second, "second")
	second.Stop()
	sentBy(third, "third")

	if err := first.Restart(); err != nil {
		t.Fatal(err)
	}
	awaitFirstRelay(t, server, true, "")
	sentBy(first, "first")
}

func TestARefusedMessageIsNotOfferedToTheNextRelay(t *testing.T) {
	t.Parallel()
	first := relaytest.Start(t, relaytest.Options{Script: answer(dot, "554 5.7.1 spam")})
	second := relaytest.Start(t, relaytest.Options{})
	server := serve(t, first.URL(), "--smtp-url", second.URL())
	final(t, server, server.Send(t, draft(ana)).ID, "failed rejected: failed/554")
	if second.Count() > 0 {
		t.Error("the second relay has it")
	}
}

func TestTheNextRelayTakesOverFromARefusedAccount(t *testing.T) {
	t.Parallel()
	for reply, verb := range map[string]string{
		"554 Message rejected: Sending paused for this account":                    dot,
		"454 Throttling failure: Daily message quota exceeded":                     "MAIL",
		"554 5.2.0 STOREDRV.Submission.Exception:SubmissionQuotaExceededException": "DATA",
		"550 5.4.5 Daily limit exceeded":                                           "RCPT",
	} {
		t.Run(verb, func(t *testing.T) {
			t.Parallel()
			first, second := relaytest.Start(t, relaytest.Options{Script: answer(verb, reply)}), relaytest.Start(t, relaytest.Options{})
			server := serve(t, first.URL(), "--smtp-url", second.URL())
			sentAtOnce(t, server, second, sendAll(t, server, 20, ana)...)
			awaitFirstRelay(t, server, false, reply)
		})
	}
}

func TestMailWaitsOutARefusedAccount(t *testing.T) {
	t.Parallel()
	relay := relaytest.Start(t, relaytest.Options{Script: answer(dot, "554 Sending paused")})
	server := serve(t, relay.URL())
	ids := sendAll(t, server, 50, ana)
	awaitFirstRelay(t, server, false, "554 Sending paused")
	if dials := relay.Dials(); dials > 20 {
		t.Errorf("%d dials", dials)
	}
	// The eight connections may each be refused, and from then on the relay is asked slowly.
	began, later := time.Now(), relay.Dials()+10
	time.Sleep(2 * time.Second) // The wait is the outage itself.
	if dials := relay.Dials(); dials > later+int(time.Since(began).Seconds()) {
		t.Errorf("%d dials within %s", dials, time.Since(began))
	}
	relay.SetScript(nil)
	sentAtOnce(t, server, relay, ids...)
	awaitFirstRelay(t, server, true, "")
}

// The first relay closes idle connections, so each test of it needs a dial, and the spare is always quicker.
func TestSparseMailReturnsToARelayThatRefusedContent(t *testing.T) {
	t.Parallel()
	const reply = "554 5.2.2 mailbox full"
	main := relaytest.Start(t, relaytest.Options{Script: answer(dot, reply), IdleTimeout: 100 * time.Millisecond})
	spare := relaytest.Start(t, relaytest.Options{IDsOnly: true})
	server := serve(t, main.URL(), "--smtp-url", spare.URL())
	flood(t, server, 30, "shop@example.com", "to")
	awaitEnded(t, server, 30)
	awaitFirstRelay(t, server, false, reply)

	main.SetScript(nil)
	for range 15 {
		time.Sleep(time.Second)
		if final(t, server, server.Send(t, draft(ana)).ID, "sent: sent/250"); main.Count() > 0 {
			return
		}
	}
	t.Error("the first relay got none of 15 messages, a second apart")
}
