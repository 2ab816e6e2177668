package cluster_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/audit"
	"github.com/mensajero/mensajero/test/harness"
)

func TestRollingRestart(t *testing.T) {
	t.Parallel()
	// No lease lapses in this test, so a claim that was not released stays sending.
	c := start(t, harness.ReplicaSetURI(t), "--lease", "1h")
	for range audit.Size(t, 1, 3) {
		for _, n := range c.nodes {
			c.load.During(audit.Size(t, 100, 2000), func() {
				if code := n.Stop(); code != 0 {
					t.Fatalf("node %s: exit code %d after SIGTERM, want 0", n.name, code)
				}
				n.Restart()
				n.AwaitReady()
			})
		}
	}
	c.load.AuditExactlyOnce(c.relay.Relay)
}

func TestNodeKilledForGood(t *testing.T) {
	t.Parallel()
	c := start(t, harness.ReplicaSetURI(t), "--lease", lease.String())
	var h held
	var killed time.Time
	c.load.During(audit.Size(t, 300, 10_000), func() {
		h = c.hold(t, "RCPT", relaytest.Action{})
		h.holder.Kill()
		killed = time.Now()
		h.release()
	})
	report := c.load.Audit(c.relay.Relay)

	if m := h.others[0].Message(t, h.id); len(m.Entries("interrupted")) == 0 {
		t.Errorf("the dead node's message has history %+v, want it interrupted", m.History)
	}
	var last time.Duration
	for _, m := range report.Messages {
		if len(m.Entries("interrupted")) > 0 {
			last = max(last, m.Recipients[0].SentAt.Sub(killed))
		}
	}
	audit.AtMost(t, "from the kill until its last message was sent", last, 2*lease+3*time.Second)

	harness.Eventually(t, "the dead node to leave the list", func() error {
		peers := listNodes(t, h.others[0])
		if len(peers) != len(h.others) || slices.ContainsFunc(peers, func(p peer) bool { return p.Name == h.holder.name }) {
			return fmt.Errorf("it has %+v", peers)
		}
		return nil
	})
}

// A node is frozen in the middle of an attempt. Another sends the message, and then the first wakes.
func TestNodeFrozenPastItsLease(t *testing.T) {
	t.Parallel()
	for name, attempt := range map[string]struct {
		frozenAt string
		wakesTo  relaytest.Action
	}{
		"it starts no send":        {"RCPT", relaytest.Action{}},
		"it overwrites no outcome": {relaytest.EndOfData, relaytest.Action{Reply: "554 5.7.1 refused"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t, harness.ReplicaSetURI(t), "--lease", lease.String())
			var h held
			var sent []harness.Message
			var copies map[string]int
			c.load.During(audit.Size(t, 200, 5000), func() {
				h = c.hold(t, attempt.frozenAt, attempt.wakesTo)
				h.holder.Freeze()
				h.others[0].AwaitStatus(t, h.id, "sent")
				sent, copies = audit.List(t, h.others[0].Client, "sent"), c.relay.Counts()
				h.release()
				h.holder.Thaw()
			})
			// A node that has stopped has done all that it was going to.
			if code := h.holder.Stop(); code != 0 {
				t.Errorf("the thawed node's exit code is %d, want 0", code)
			}

			after := map[string]harness.Message{}
			for _, m := range c.load.Audit(c.relay.Relay).Messages {
				after[m.ID] = m
			}
			late := 0
			for _, m := range sent {
				late += c.relay.Copies(m.MessageID) - copies[m.MessageID]
				if diff := cmp.Diff(m, after[m.ID]); diff != "" {
					t.Fatalf("a sent message changed after the thaw (-before +after):\n%s", diff)
				}
			}
			// Each other connection may have been frozen between checking its lease and the final dot.
			if n := c.relay.Copies(after[h.id].MessageID); n != 1 || late >= connections {
				t.Errorf("the held message has %d copies, want 1; %d sent messages went again after the thaw", n, late)
			}
		})
	}
}

// When the store returns every claim has lapsed, and no node may free one whose holder is about to
// record its outcome.
func TestStoreFrozenPastEveryLease(t *testing.T) {
	t.Parallel()
	const lease = 3 * lease // No node may be taken for dead merely because the machine is busy.
	mongod := harness.StartMongod(t)
	c := start(t, mongod.NewURI(), "--lease", lease.String(), "--request-timeout", "2s")
	c.load.During(audit.Size(t, 200, 5000), func() {
		h := c.hold(t, relaytest.EndOfData, relaytest.Action{})
		mongod.Freeze()
		h.holder.Freeze()
		h.release()
		time.Sleep(lease) // The waits are the fault itself.
		// The holder comes back a sweep later than the others, with the relay's 250 still unread.
		mongod.Thaw()
		h.others[0].AwaitReady()
		time.Sleep(lease / 4)
		h.holder.Thaw()
	})
	c.load.AuditExactlyOnce(c.relay.Relay)
}

type peer struct {
	Name        string    `json:"name"`
	Version     string    `json:"version"`
	HeartbeatAt time.Time `json:"heartbeat_at"`
	Finished    int       `json:"finished"`
}

func listNodes(t *testing.T, n node) []peer {
	t.Helper()
	return harness.Decode[struct{ Nodes []peer }](t, n.Get(t, "/v1/monitor/nodes").Want(t, http.StatusOK)).Nodes
}
