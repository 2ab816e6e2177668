package cluster_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/audit"
	"github.com/mensajero/mensajero/test/harness"
)

// A standalone mongod has no change stream, so there the nodes poll.
func TestFollowingAMessageThatAnotherNodeSends(t *testing.T) {
	t.Parallel()
	for name, uri := range map[string]func(harness.TB) string{"replica set": harness.ReplicaSetURI, "standalone": harness.MongoURI} {
		t.Run(name, func(t *testing.T) {
			c := start(t, uri(t))
			h := c.hold(t, "RCPT", relaytest.Action{})

			var waited harness.Reply
			var err error
			var waiter sync.WaitGroup
			t.Cleanup(waiter.Wait)
			waiter.Go(func() {
				waited, err = h.others[0].Try(t.Context(), http.MethodGet, "/v1/messages/"+h.id+"?wait=60s", nil)
			})
			stream := h.others[1].Stream(t, "/v1/events?id="+h.id)
			awaitHeard(t, stream, "sending", h.id)

			h.release()
			if heard := awaitHeard(t, stream, "sent", h.id); heard[h.id] != h.holder.name {
				t.Errorf("the event names node %q, want %s", heard[h.id], h.holder.name)
			}
			waiter.Wait()
			if err != nil {
				t.Fatal(err)
			}
			if m := harness.Decode[harness.Message](t, waited.Want(t, http.StatusOK)); m.Status != "sent" {
				t.Errorf("?wait ended with the message %s, want sent", m.Status)
			}
			c.load.AuditExactlyOnce(c.relay.Relay)
		})
	}
}

func TestPrimaryKilled(t *testing.T) {
	t.Parallel()
	set := harness.StartReplicaSet(t, 3)
	c := start(t, set.NewURI(), "--request-timeout", "3s")
	var streams []*harness.Stream
	for _, n := range c.nodes {
		streams = append(streams, n.Stream(t, "/v1/events"))
	}
	// A node answers a subscriber even if its change stream is slow to open, and replays nothing.
	for i, stream := range streams {
		_, others := c.split(names[i])
		harness.Eventually(t, "node "+names[i]+" to hear another", func() error {
			c.load.Send(len(names))
			if !slices.ContainsFunc(stream.Events(), func(e harness.Event) bool { return strings.Contains(e.Data, `"node":"`+others[0].name+`"`) }) {
				return errors.New("it has not")
			}
			return nil
		})
	}
	early := len(c.load.Audit(c.relay.Relay).Messages)

	// Every node hears every result: those before an election, and those during and after it.
	auditAndListen := func() {
		var ids []string
		for _, m := range c.load.Audit(c.relay.Relay).Messages {
			ids = append(ids, m.ID)
		}
		slices.Sort(ids)
		for _, stream := range streams {
			awaitHeard(t, stream, "sent", ids[early:]...)
		}
	}
	c.load.Send(30)
	auditAndListen()

	for range audit.Size(t, 1, 3) {
		primary := set.Primary()
		c.load.During(audit.Size(t, 200, 3000), func() {
			primary.Kill()
			set.Primary()
			c.load.AwaitProgress(30)
		})
		primary.Restart()
		auditAndListen()
	}
	t.Logf("slowest acknowledgement: %v", c.load.Slowest())
}

// awaitHeard waits until a stream has announced the status of each message, and returns the node
// that it named for each.
func awaitHeard(t *testing.T, stream *harness.Stream, status string, ids ...string) map[string]string {
	t.Helper()
	heard, read := map[string]string{}, 0
	harness.Eventually(t, "events that say "+status, func() error {
		for _, event := range stream.Events()[read:] {
			var data struct{ ID, Status, Node string }
			if err := json.Unmarshal([]byte(event.Data), &data); err != nil || event.Name == "lagged" {
				t.Fatalf("unexpected event %+v (%v)", event, err)
			}
			if read++; data.Status == status {
				heard[data.ID] = data.Node
			}
		}
		for _, id := range ids {
			if _, ok := heard[id]; !ok {
				return fmt.Errorf("%d of %d were heard, but not %s", len(heard), len(ids), id)
			}
		}
		return nil
	})
	return heard
}
