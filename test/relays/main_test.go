// Package relays_test runs the built server against relays that misbehave, and against real ones.
package relays_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	ana = "ana@example.org"
	bo  = "bo@example.org"
	cy  = "cy@example.org"

	dot = relaytest.EndOfData
)

// serve starts a server that retries quickly.
func serve(t *testing.T, url string, flags ...string) *harness.Server {
	t.Helper()
	return harness.StartServer(t, append([]string{"--smtp-url", url, "--retry-min", "50ms", "--retry-max", "200ms"}, flags...)...)
}

func draft(to ...string) harness.Object {
	d := harness.Draft("Hello")
	d["to"] = to
	return d
}

func answer(verb, reply string) relaytest.Script {
	return relaytest.On(verb, relaytest.Action{Reply: reply})
}

// sendAll has n messages fall due together, and returns their ids.
func sendAll(t *testing.T, server *harness.Server, n int, to ...string) []string {
	t.Helper()
	drafts := make([]harness.Object, n)
	for i := range drafts {
		drafts[i] = draft(to...)
	}
	type results struct {
		Results []struct{ Message harness.Message }
	}
	var ids []string
	for _, result := range harness.Decode[results](t, server.Post(t, "/v1/messages/batch", drafts).Want(t, http.StatusOK)).Results {
		ids = append(ids, result.Message.ID)
	}
	return ids
}

// final waits until a message has ended, and checks how: its status and reason, then each recipient's status and code.
func final(t *testing.T, server *harness.Server, id, want string) harness.Message {
	t.Helper()
	m := harness.Decode[harness.Message](t, server.Get(t, "/v1/messages/"+id+"?wait=60s").Want(t, http.StatusOK))
	words := []string{strings.TrimSpace(m.Status+" "+m.Reason) + ":"}
	for _, r := range m.Recipients {
		words = append(words, fmt.Sprintf("%s/%d", r.Status, r.Code))
	}
	if got := strings.Join(words, " "); got != want {
		t.Fatalf("got %q, want %q: %+v", got, want, m)
	}
	return m
}

// sentAtOnce checks that messages to one recipient cost one attempt each, and that the relay has one copy.
func sentAtOnce(t *testing.T, server *harness.Server, relay *relaytest.Relay, ids ...string) {
	t.Helper()
	for _, id := range ids {
		if m := final(t, server, id, "sent: sent/250"); m.Attempts != 1 || relay.Copies(m.MessageID) != 1 {
			t.Errorf("%d attempts and %d copies: %+v", m.Attempts, relay.Copies(m.MessageID), m)
		}
	}
}

type relayHealth struct {
	Up     bool
	Reason string
}

func awaitFirstRelay(t *testing.T, server *harness.Server, up bool, reason string) {
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("the first relay to have up=%t and mention %q", up, reason), func() error {
		first := harness.Decode[struct{ Relays []relayHealth }](t, server.Get(t, "/v1/monitor")).Relays[0]
		if first.Up != up || !strings.Contains(first.Reason, reason) {
			return fmt.Errorf("it is %+v", first)
		}
		return nil
	})
}

func mentions(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%q does not mention %q", text, want)
	}
}
