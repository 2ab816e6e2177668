package relays_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
)

// The cases of a dialect share a server, so each also shows that the one before left no harm behind.
func TestWhatEachReplyLeadsTo(t *testing.T) {
	t.Parallel()
	const allSent, allFailed = "sent: sent/250 sent/250 sent/250", "failed rejected: failed/554 failed/554 failed/554"
	for dialect, options := range map[string]relaytest.Options{
		"pipelining": {}, "no pipelining": {Extensions: []string{"SIZE"}}, "no ESMTP": {NoESMTP: true},
	} {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			relay := relaytest.Start(t, options)
			server := serve(t, relay.URL("connections=1"))
			lost := relaytest.On(dot, relaytest.Action{HangUp: true, Keep: true})
			for _, c := range []struct {
				name     string
				script   relaytest.Script
				want     string
				attempts int
				// received is the first letters of each copy's recipients; told is in the replies or the history.
				received, told string
			}{
				{"all is well", nil, allSent, 1, "abc", "queued"},
				{"554 to the dot", answer(dot, "554 5.7.1 spam"), allFailed, 1, "", "5.7.1 spam"},
				{"451 to the dot", answer(dot, "451 4.3.0 later").Times(1), allSent, 2, "abc", "4.3.0 later"},
				{"250 and a hang-up", relaytest.On(dot, relaytest.Action{Reply: "250 bye", HangUp: true}), allSent, 1, "abc", "bye"},
				{"550 to the second", relaytest.Refuse(bo, "550 5.1.1 who?"), "partial rejected: sent/250 failed/550 sent/250", 1, "ac", "who?"},
				{"450 to the second", relaytest.Refuse(bo, "450 4.2.0 grey").Times(1), allSent, 2, "ac b", "grey"},
				{"452 to the second", relaytest.Refuse(bo, "452 4.5.3 too many").Times(1), allSent, 1, "ac b", ""},
				{"421 to the second", relaytest.Refuse(bo, "421 4.3.2 closing").Times(1), allSent, 1, "abc", ""},
				{"every recipient refused", answer("RCPT", "554 5.7.1 denied"), allFailed, 1, "", "denied"},
				{"RSET refused", answer("RSET", "502 5.5.1 no"), allSent, 1, "abc", ""},
				{"DATA refused", answer("DATA", "554 5.7.1 no content"), allFailed, 1, "", "no content"},
				{"DATA deferred", answer("DATA", "451 4.3.0 later").Times(1), allSent, 2, "abc", "later"},
				{"MAIL refused", answer("MAIL", "554 5.7.1 not yours"), allFailed, 1, "", "not yours"},
				{"one answer lost", lost.Times(1), allSent, 2, "abc abc", "uncertain"},
				{"every answer lost", lost, "failed uncertain: failed/0 failed/0 failed/0", 3, "abc abc abc", "uncertain"},
			} {
				t.Run(c.name, func(t *testing.T) {
					relay.SetScript(c.script)
					m := final(t, server, server.Send(t, draft(ana, bo, cy)).ID, c.want)
					if got := copiesOf(relay, m.MessageID); got != c.received || m.Attempts != c.attempts {
						t.Errorf("the relay has %q after %d attempts, want %q after %d: %+v", got, m.Attempts, c.received, c.attempts, m)
					}
					mentions(t, fmt.Sprint(m.Recipients, m.History), c.told)
				})
			}
		})
	}
}

func copiesOf(relay *relaytest.Relay, messageID string) string {
	var copies []string
	for _, mail := range relay.Mail() {
		if mail.MessageID == messageID {
			var initials []byte
			for _, to := range mail.To {
				initials = append(initials, to[0])
			}
			copies = append(copies, string(initials))
		}
	}
	return strings.Join(copies, " ")
}

func TestAThrottledBacklogArrivesOnce(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var lastSecond []time.Time
	var throttled atomic.Bool
	relay := relaytest.Start(t, relaytest.Options{Script: func(c relaytest.Command) relaytest.Action {
		mu.Lock()
		defer mu.Unlock()
		if c.Verb == dot {
			lastSecond = slices.DeleteFunc(lastSecond, func(at time.Time) bool { return time.Since(at) > time.Second })
			// However slowly the mail comes, some of it is throttled.
			if !throttled.Swap(true) || len(lastSecond) == 5 {
				return relaytest.Action{Reply: "454 Throttling failure: Maximum sending rate exceeded"}
			}
			lastSecond = append(lastSecond, time.Now())
		}
		return relaytest.Action{}
	}})
	server := serve(t, relay.URL())
	for _, id := range sendAll(t, server, 12, ana) {
		if m := final(t, server, id, "sent: sent/250"); relay.Copies(m.MessageID) != 1 {
			t.Errorf("%d copies of %+v", relay.Copies(m.MessageID), m)
		}
	}
}

func TestWhatARelayCannotCarryFailsWithTheReason(t *testing.T) {
	t.Parallel()
	relay := relaytest.Start(t, relaytest.Options{Extensions: []string{"PIPELINING", "SIZE 2000"}})
	server := serve(t, relay.URL())

	large := draft(ana)
	large["text"] = strings.Repeat("x", 2000)
	m := final(t, server, server.Send(t, large).ID, "failed rejected: failed/0")
	mentions(t, m.Recipients[0].Reply, "SIZE limit is 2000")

	m = final(t, server, server.Send(t, draft("josé@example.org", "ana@bücher.example")).ID, "partial rejected: failed/0 sent/250")
	mentions(t, m.Recipients[0].Reply, "SMTPUTF8")
	if mail := relay.Mail(); len(mail) != 1 || !slices.Equal(mail[0].To, []string{"ana@xn--bcher-kva.example"}) {
		t.Errorf("the relay has %+v", mail)
	}
}
