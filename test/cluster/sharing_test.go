package cluster_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/mensajero/mensajero/test/audit"
	"github.com/mensajero/mensajero/test/harness"
)

func TestNoFault(t *testing.T) {
	t.Parallel()
	c := start(t, harness.ReplicaSetURI(t))
	c.load.Send(audit.Size(t, 300, 20_000))
	report := c.load.AuditExactlyOnce(c.relay.Relay)
	wantEveryNode(t, report.Messages, "stored")

	for _, n := range c.nodes {
		harness.Eventually(t, "node "+n.name+" to list every node and its work", func() error {
			var listed []string
			finished := 0
			for _, peer := range listNodes(t, n) {
				if peer.Version == "" || peer.HeartbeatAt.IsZero() {
					t.Fatalf("%+v lacks its version or heartbeat", peer)
				}
				listed, finished = append(listed, peer.Name), finished+peer.Finished
			}
			if !slices.Equal(listed, names) || finished != len(report.Messages) {
				return fmt.Errorf("it lists %v, with %d of %d messages finished", listed, finished, len(report.Messages))
			}
			return nil
		})
	}
}

func TestOneKeyOnThreeNodes(t *testing.T) {
	t.Parallel()
	c := start(t, harness.ReplicaSetURI(t))
	for range audit.Size(t, 20, 500) {
		c.load.Repeat(6, c.nodes[0].Client, c.nodes[1].Client, c.nodes[2].Client)
	}
	c.load.AuditExactlyOnce(c.relay.Relay)
}

func TestPauseReachesEveryNodeAndTheBacklogIsShared(t *testing.T) {
	t.Parallel()
	// One node would need ten seconds, which is ample for the others to hear that sending has resumed.
	backlog := audit.Size(t, 300, 10_000)
	c := startPaced(t, harness.ReplicaSetURI(t), backlog/10)
	c.nodes[0].Post(t, "/v1/sending/pause", nil).Want(t, http.StatusOK)
	c.nodes[1].Restart()
	for _, n := range c.nodes {
		harness.Eventually(t, "node "+n.name+" to pause", func() error {
			if overview := n.Overview(t); !overview.Paused {
				return fmt.Errorf("it reports %+v", overview)
			}
			return nil
		})
	}

	c.load.Send(backlog)
	if queued := len(audit.List(t, c.nodes[0].Client, "queued")); queued != backlog || c.relay.Count() > 0 {
		t.Fatalf("while paused, %d of %d are queued and the relay has %d", queued, backlog, c.relay.Count())
	}

	c.nodes[2].Post(t, "/v1/sending/resume", nil).Want(t, http.StatusOK)
	wantEveryNode(t, c.load.AuditExactlyOnce(c.relay.Relay).Messages, "sent")
}
