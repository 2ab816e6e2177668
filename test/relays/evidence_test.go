package relays_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/audit"
	"github.com/mensajero/mensajero/test/harness"
	"github.com/mensajero/mensajero/test/postfix"
)

// mostLost is how many messages a refusal of everything may fail.
const mostLost = 25

// flood sends n messages from one sender, each to an address of its own that begins with prefix.
func flood(t *testing.T, server *harness.Server, n int, from, prefix string) {
	t.Helper()
	drafts := make([]harness.Object, n)
	for i := range drafts {
		drafts[i] = draft(fmt.Sprintf("%s%d@example.org", prefix, i))
		drafts[i]["from"] = from
	}
	for batch := range slices.Chunk(drafts, 500) {
		server.Post(t, "/v1/messages/batch", batch).Want(t, http.StatusOK)
	}
}

// awaitEnded waits until n messages have ended, and returns how many of them failed.
func awaitEnded(t *testing.T, server *harness.Server, n int) (failed int) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint(n, " messages to end"), func() error {
		counts := server.Overview(t).Messages
		if failed = counts["failed"]; failed+counts["sent"] != n {
			return fmt.Errorf("%v", counts)
		}
		return nil
	})
	return failed
}

func wantNeverDown(t *testing.T, server *harness.Server) {
	t.Helper()
	if server.Stop(); strings.Contains(server.Output(), "relay is down") {
		t.Error("the relay was taken for down")
	}
}

func toPrefix(prefix string) func(relaytest.Command) bool {
	return func(c relaytest.Command) bool { return len(c.To) > 0 && strings.HasPrefix(c.To[0], prefix) }
}

func TestARefusalOfEverythingFailsOnlyAFew(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ verb, reply string }{
		{"DATA", "550 5.7.0 too many emails per second"},
		{dot, "554 5.2.2 mailbox full; STOREDRV.Submission.Exception:QuotaExceededException"},
		{"RCPT", "550 5.7.64 TenantAttribution"},
		{"MAIL", "550 Ihr Konto wurde gesperrt"},
	} {
		t.Run(c.verb, func(t *testing.T) {
			harness.EachStore(t, func(t *testing.T, store harness.Store) {
				main, spare := relaytest.Start(t, relaytest.Options{Script: answer(c.verb, c.reply)}), relaytest.Start(t, relaytest.Options{IDsOnly: true})
				server := serve(t, main.URL(), store.Flags("--smtp-url", spare.URL())...)
				n := audit.Size(t, 150, 10_000)
				flood(t, server, n, "shop@example.com", "to")
				failed := awaitEnded(t, server, n)
				if t.Logf("%d of %d failed", failed, n); failed > mostLost || spare.Count() != n-failed {
					t.Errorf("%d failed, and the spare has %d", failed, spare.Count())
				}
				awaitFirstRelay(t, server, false, c.reply)

				main.SetScript(nil)
				harness.Eventually(t, "the main relay to get mail again", func() error {
					if final(t, server, server.Send(t, draft(ana)).ID, "sent: sent/250"); main.Count() == 0 {
						return fmt.Errorf("the spare has %d", spare.Count())
					}
					return nil
				})
				awaitFirstRelay(t, server, true, "")
			})
		})
	}
}

func TestMailWaitsOutARefusalThatNobodyHasListed(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		const reply, n = "554 Access denied: User is not authorized to perform ses:SendRawEmail", 150
		relay := relaytest.Start(t, relaytest.Options{Script: answer(dot, reply)})
		server := serve(t, relay.URL(), store.Flags()...)
		flood(t, server, n, "shop@example.com", "to")
		awaitFirstRelay(t, server, false, reply)
		relay.SetScript(nil)
		if failed := awaitEnded(t, server, n); failed > mostLost || relay.Count() != n-failed {
			t.Errorf("%d failed, and the relay has %d", failed, relay.Count())
		}
	})
}

func TestPostfixThatRefusesEverythingFailsOnlyAFew(t *testing.T) {
	t.Parallel()
	for reply, settings := range map[string][]string{
		// It takes mail for the sender's own domain, so an envelope to the sender would pass.
		"Relay access denied":   {"mynetworks = 127.0.0.2/32", "mydestination = example.com", "local_recipient_maps =", "smtpd_relay_restrictions = permit_mynetworks, reject_unauth_destination"},
		"Client host rejected":  {"smtpd_client_restrictions = reject"},
		"Helo command rejected": {"smtpd_helo_restrictions = reject"},
	} {
		t.Run(reply, func(t *testing.T) {
			spare := relaytest.Start(t, relaytest.Options{IDsOnly: true})
			main := postfix.Start(t, harness.Address(t), 1, settings...)
			harness.EachStore(t, func(t *testing.T, store harness.Store) {
				server := serve(t, "smtp://"+main.Address, store.Flags("--smtp-url", spare.URL())...)
				n := audit.Size(t, 100, 10_000)
				flood(t, server, n, "shop@example.com", "to")
				failed := awaitEnded(t, server, n)
				if t.Logf("%d of %d failed", failed, n); failed > mostLost {
					t.Errorf("%d failed", failed)
				}
				awaitFirstRelay(t, server, false, reply)
			})
		})
	}
}

func TestBadMailInARowIsNotABrokenRelay(t *testing.T) {
	t.Parallel()
	const unverified = "news@example.com"
	for name, c := range map[string]struct {
		from   string
		script relaytest.Script
	}{
		"dead addresses":          {"shop@example.com", answer("RCPT", "550 5.1.1 no such user").When(toPrefix("bad"))},
		"the same without a code": {"shop@example.com", answer("RCPT", "550 unbekannt").When(toPrefix("bad"))},
		"a sender, at MAIL":       {unverified, answer("MAIL", "553 not your address").From(unverified)},
		"a sender, at the dot":    {unverified, answer(dot, "554 Message rejected: Email address is not verified").From(unverified)},
	} {
		t.Run(name, func(t *testing.T) {
			harness.EachStore(t, func(t *testing.T, store harness.Store) {
				relay := relaytest.Start(t, relaytest.Options{Script: c.script})
				server := serve(t, relay.URL(), store.Flags()...)
				sentAtOnce(t, server, relay, server.Send(t, draft(ana)).ID)
				server.Post(t, "/v1/sending/pause", nil).Want(t, http.StatusOK)
				flood(t, server, 500, c.from, "bad")
				good := sendAll(t, server, 5, bo)
				server.Post(t, "/v1/sending/resume", nil).Want(t, http.StatusOK)
				sentAtOnce(t, server, relay, good...)
				if failed := awaitEnded(t, server, 506); failed != 500 {
					t.Errorf("%d failed", failed)
				}
				wantNeverDown(t, server)
			})
		})
	}
}

func TestGoodMailIsFoundBehindABacklogThatIsAllRefused(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		const unverified = "news@example.com"
		relay := relaytest.Start(t, relaytest.Options{Script: answer(dot, "554 not verified").From(unverified)})
		// The node holds only 50 messages, so the good one stays in the store.
		server := serve(t, relay.URL(), store.Flags("--max-in-flight", "200")...)
		server.Post(t, "/v1/sending/pause", nil).Want(t, http.StatusOK)
		flood(t, server, 400, unverified, "bad")
		good := server.Send(t, draft(ana))
		server.Post(t, "/v1/sending/resume", nil).Want(t, http.StatusOK)
		sentAtOnce(t, server, relay, good.ID)
		if failed := awaitEnded(t, server, 401); failed != 400 {
			t.Errorf("%d failed", failed)
		}
	})
}

func TestMessagesThatBreakTransactionsBackOffAlone(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		relay := relaytest.Start(t, relaytest.Options{Script: answer("RCPT", "421 4.3.0 closing").When(toPrefix("bad"))})
		server := serve(t, relay.URL(), store.Flags()...)
		flood(t, server, 50, "shop@example.com", "bad")
		var slowest time.Duration
		for range audit.Size(t, 24, 330) {
			began := time.Now()
			sentAtOnce(t, server, relay, server.Send(t, draft(ana)).ID)
			slowest = max(slowest, time.Since(began))
			time.Sleep(time.Second / 8) // The good mail goes on for as long as the bad is tried again.
		}
		t.Logf("the slowest good message took %s", slowest)
		// The bad messages keep changing status, so MongoDB's counts may hold one twice or not at all.
		all := harness.Decode[harness.Page](t, server.Get(t, "/v1/messages?limit=500").Want(t, http.StatusOK)).Messages
		bad := slices.DeleteFunc(all, func(m harness.Message) bool { return m.To[0] == ana })
		if len(bad) != 50 {
			t.Errorf("%d of the 50 bad messages are stored", len(bad))
		}
		for _, m := range bad {
			if m.Status != "queued" && m.Status != "sending" || m.Attempts != 0 {
				t.Errorf("a bad message should wait, at no cost to its attempts: %+v", m)
			}
		}
		wantNeverDown(t, server)
	})
}

func TestOneRecipientsRefusalNeverStopsTheOther(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		relay := relaytest.Start(t, relaytest.Options{Script: relaytest.First(
			relaytest.Refuse(bo, "550 5.7.133 RESOLVER.RST.SenderNotAuthenticatedForGroup; authentication required"),
			relaytest.Refuse(cy, "450 4.1.1 unverified address: host said: 550 Authentication is required").Times(1),
		)})
		server := serve(t, relay.URL(), store.Flags()...)
		final(t, server, server.Send(t, draft(bo, ana)).ID, "partial rejected: failed/550 sent/250")
		final(t, server, server.Send(t, draft(cy, ana)).ID, "sent: sent/250 sent/250")
		wantNeverDown(t, server)
	})
}

func TestNewMailLeavesARelayThatNeverAnswersTheDot(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		answering := make(chan struct{})
		main := relaytest.Start(t, relaytest.Options{Script: func(c relaytest.Command) relaytest.Action {
			if c.Verb == dot {
				select {
				case <-answering:
				case <-t.Context().Done():
				}
			}
			return relaytest.Action{}
		}})
		spare := relaytest.Start(t, relaytest.Options{})
		server := serve(t, main.URL(), store.Flags("--smtp-url", spare.URL(), "--smtp-timeout", "2s")...)
		waiting := server.Send(t, draft(ana))
		awaitFirstRelay(t, server, false, "does not answer")
		sentAtOnce(t, server, spare, sendAll(t, server, 20, bo)...)

		close(answering)
		sentAtOnce(t, server, main, waiting.ID)
		awaitFirstRelay(t, server, true, "")
	})
}

func TestARelayThatWasBusyIsShownUpWithoutMail(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		main, spare := relaytest.Start(t, relaytest.Options{Script: answer("MAIL", "421 4.3.2 busy")}), relaytest.Start(t, relaytest.Options{})
		server := serve(t, main.URL(), store.Flags("--smtp-url", spare.URL())...)
		sentAtOnce(t, server, spare, sendAll(t, server, 20, ana)...)
		awaitFirstRelay(t, server, false, "421 4.3.2 busy")
		recovered := time.Now()
		main.SetScript(nil)
		awaitFirstRelay(t, server, true, "")
		type relays struct {
			Relays []struct {
				LastTried time.Time `json:"last_tried"`
			}
		}
		if tried := harness.Decode[relays](t, server.Get(t, "/v1/monitor")).Relays[0].LastTried; tried.Before(recovered) {
			t.Errorf("it was last tried at %s, before it recovered", tried)
		}
	})
}

func TestAWrongPasswordIsTriedOnceUntilAnOperatorActs(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		relay := relaytest.Start(t, relaytest.Options{User: "user", Password: "right", Script: answer("AUTH", "535 5.7.8 no")})
		server := serve(t, relay.URL(), store.Flags()...)
		ids := sendAll(t, server, 20, ana)
		awaitFirstRelay(t, server, false, "535")
		harness.Eventually(t, "the second login", func() error {
			if server.Post(t, "/v1/sending/resume", nil); relay.Logins() < 2 {
				return fmt.Errorf("%d logins", relay.Logins())
			}
			return nil
		})
		awaitFirstRelay(t, server, false, "535")
		logins := relay.Logins()
		time.Sleep(4 * time.Second) // The supervisor restarts the notifiers in this time.
		if relay.Logins() > logins+1 {
			t.Errorf("%d logins became %d unasked", logins, relay.Logins())
		}
		relay.SetScript(nil)
		server.Post(t, "/v1/sending/resume", nil).Want(t, http.StatusOK)
		sentAtOnce(t, server, relay, ids...)
	})
}

func TestAPacedMessageWithManyRecipientsKeepsItsPlaceAndItsAttempt(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		relay := relaytest.Start(t, relaytest.Options{})
		server := serve(t, relay.URL("rate=4/s"), store.Flags()...)
		many := make([]string, audit.Size(t, 24, 100))
		for i := range many {
			many[i] = fmt.Sprintf("to%d@example.org", i)
		}
		large := server.Send(t, draft(many...))
		relay.Wait(t, 1)
		behind, urgent := draft(bo), draft(ana)
		urgent["priority"] = "high"
		server.Send(t, behind)
		before := relay.Count()
		sentAtOnce(t, server, relay, server.Send(t, urgent).ID)
		if m := final(t, server, large.ID, "sent:"+strings.Repeat(" sent/250", len(many))); m.Attempts != 1 {
			t.Errorf("it took %d attempts", m.Attempts)
		}
		order := relay.Wait(t, len(many)/4+2)
		place := func(to string) int {
			return slices.IndexFunc(order, func(m relaytest.Mail) bool { return m.To[0] == to })
		}
		if place(ana) > before+2 || place(bo) != len(order)-1 {
			t.Errorf("of %d transactions, the urgent message was number %d, and the later one %d", len(order), place(ana), place(bo))
		}
	})
}
