package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/audit"
	"github.com/mensajero/mensajero/test/harness"
)

type bulkReply struct {
	Count, Sending int
	More           bool
}

func bulk(t *testing.T, c harness.Client, call string) bulkReply {
	t.Helper()
	return harness.Decode[bulkReply](t, c.Post(t, "/v1/messages/"+call, nil).Want(t, http.StatusOK))
}

var campaign = harness.Object{"tags": harness.Object{"kind": "campaign"}}

// startNodes starts one node on SQLite or two on MongoDB, each with two connections to the relay.
func startNodes(t *testing.T, store harness.Store, relay *relaytest.Relay, flags ...string) (nodes []harness.Client) {
	t.Helper()
	for len(nodes) == 0 || store.MongoURI != "" && len(nodes) < 2 {
		// No lease lapses, so only the cancel can take a message from the node that holds it.
		common := store.Flags("--smtp-url", relay.URL("connections=2"), "--lease", "1h", "--log-level", "warn")
		server := harness.StartServer(t, append(common, flags...)...)
		nodes = append(nodes, checked(t, server.Client))
	}
	return nodes
}

// queueCampaign stores that many messages of a campaign, and three others, and lets them all go at once.
func queueCampaign(t *testing.T, nodes []harness.Client, size int) (others []batchResult) {
	t.Helper()
	nodes[0].Post(t, "/v1/sending/pause", nil).Want(t, http.StatusOK)
	for _, node := range nodes {
		harness.Eventually(t, "the pause", func() error { return wantTrue(node.Overview(t).Paused) })
	}
	others, _ = sendBatch(t, nodes[0], slices.Repeat([]harness.Object{draft("receipt", harness.Object{"priority": "low"})}, 3))
	for range size / 100 {
		nodes[0].Post(t, "/emails/batch", slices.Repeat([]harness.Object{draft("offer", campaign)}, 100)).Want(t, http.StatusOK)
	}
	for _, node := range nodes {
		node.Post(t, "/v1/sending/resume", nil).Want(t, http.StatusOK)
	}
	return others
}

func wantTrue(condition bool) error {
	if !condition {
		return fmt.Errorf("it is %t", condition)
	}
	return nil
}

// The relay stalls, so exactly what is on the wire is known, and every node holds more in memory.
func TestABulkCallStopsAllButWhatIsOnTheWire(t *testing.T) {
	t.Parallel()
	for name, call := range map[string]string{
		"cancel": "cancel?tag=kind:campaign", "cancel by status": "cancel?tag=kind:campaign&status=queued", "delete": "delete?tag=kind:campaign",
	} {
		t.Run(name, func(t *testing.T) {
			harness.EachStore(t, func(t *testing.T, store harness.Store) {
				stopStalledCampaign(t, store, call)
			})
		})
	}
}

func stopStalledCampaign(t *testing.T, store harness.Store, call string) {
	const size = 300
	stalled, release := context.WithCancel(t.Context())
	defer release()
	relay := relaytest.Start(t, relaytest.Options{})
	// Each node can hold only a part of the campaign.
	nodes := startNodes(t, store, relay, "--max-in-flight", "200")
	relay.SetScript(func(c relaytest.Command) relaytest.Action {
		if c.Verb == "MAIL" {
			<-stalled.Done()
		}
		return relaytest.Action{}
	})
	others := queueCampaign(t, nodes, size)
	for _, node := range nodes {
		harness.Eventually(t, "mail to wait in the node's memory", func() error {
			return wantTrue(node.Metric(t, `mensajero_actor_mailbox_depth{actor="notifier"}`) > 2)
		})
	}

	counted := bulk(t, nodes[0], call+"&dry_run=true")
	if counted.Count != size || counted.Sending <= 2*len(nodes) {
		t.Errorf("the dry run says %+v, want all %d, with many of them held", counted, size)
	}
	got := bulk(t, nodes[0], fmt.Sprint(call, "&expect=", counted.Count))
	if got.Count+got.Sending != size || got.Sending > 2*len(nodes) || got.More {
		t.Errorf("the reply is %+v, want all of %d stopped but for one on each connection", got, size)
	}

	release()
	for _, other := range others {
		nodes[0].AwaitStatus(t, other.Message.ID, "sent")
	}
	awaitNoneUnfinished(t, nodes[0])
	if sent := relay.Count() - len(others); sent != got.Sending {
		t.Errorf("%d of the campaign went out, and the reply was %+v", sent, got)
	}
	want := got.Count
	if strings.HasPrefix(call, "delete") {
		want = 0
	}
	if canceled := len(audit.List(t, nodes[0], "canceled")); canceled != want {
		t.Errorf("%d are canceled, want %d", canceled, want)
	}
}

func awaitNoneUnfinished(t *testing.T, c harness.Client) {
	t.Helper()
	harness.Eventually(t, "all mail to finish", func() error {
		return wantTrue(len(list(t, c, "status=queued,sending,retrying").Messages) == 0)
	})
}

func TestABulkCancelOfDrainingMailCountsWhatStillGoesOut(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		size := audit.Size(t, 1000, 8000)
		relay := relaytest.Start(t, relaytest.Options{Delay: 40 * time.Millisecond})
		nodes := startNodes(t, store, relay, "--request-timeout", harness.Patience.String())
		queueCampaign(t, nodes, size)
		relay.Wait(t, 20)

		// A call that keeps losing to the nodes' claims says so with more, and is repeated.
		var got bulkReply
		harness.Eventually(t, "a call to leave no more", func() error {
			last := bulk(t, nodes[0], "cancel?tag=kind:campaign")
			got = bulkReply{Count: got.Count + last.Count, Sending: last.Sending, More: last.More}
			return wantTrue(!got.More)
		})
		atReply := relay.Count()
		awaitNoneUnfinished(t, nodes[0])
		afterwards, canceled := relay.Count()-atReply, len(audit.List(t, nodes[0], "canceled"))
		t.Logf("of %d, the reply was %+v, and %d went out after it", size, got, afterwards)
		// The three receipts may go out at any time.
		if got.Count == 0 || got.Count != canceled || afterwards > got.Sending+3 || relay.Count()+canceled != size+3 {
			t.Errorf("%d are canceled, and the relay has %d", canceled, relay.Count())
		}
	})
}

func TestABulkCallDoesNothingIfMoreMatchThanExpected(t *testing.T) {
	onEachStore(t, func(t *testing.T, s service) {
		sendBatch(t, s.shop, slices.Repeat([]harness.Object{draft("offer", campaign, later)}, 3))
		s.other.Send(t, draft("of another key", campaign, later))
		for _, call := range []string{"cancel?expect=2", "delete?expect=0", "cancel?expect=2&dry_run=true"} {
			wantProblem(t, s.shop.Post(t, "/v1/messages/"+call+"&tag=kind:campaign", nil), http.StatusConflict, "count_changed")
		}
		for _, bad := range []string{"", "-1", "3.0", "100001"} {
			reply := s.shop.Post(t, "/v1/messages/delete?tag=kind:campaign&expect="+bad, nil)
			wantProblem(t, reply, http.StatusUnprocessableEntity, "invalid", "expect")
		}
		wantListed(t, s.shop, "status=scheduled", "offer", "offer", "offer")
		wantCount(t, s.shop, "retry?tag=kind:campaign&expect=0", 0, false)
		wantCount(t, s.shop, "cancel?tag=kind:campaign&expect=3", 3, false)
		wantCount(t, s.shop, "delete?tag=kind:campaign&expect=40", 3, false)
		wantListed(t, s.admin, "", "of another key")
	})
}

func TestABulkRetryLeavesOutWhatHasExpired(t *testing.T) {
	s := start(t)
	s.relay.SetScript(answerEach("550 5.1.1 <%s> unknown", 0))
	finish(t, s.shop, draft("lasting", harness.Object{"expires_at": "2099-01-05T09:00:00Z"}), "failed")
	s.admin.Post(t, "/v1/sending/pause", nil).Want(t, http.StatusOK)
	finish(t, s.shop, draft("brief", harness.Object{"expires_at": time.Now().Add(3 * time.Second)}), "failed")
	wantCount(t, s.shop, "retry?status=failed", 1, false)
	wantListed(t, s.shop, "status=queued", "lasting")
}
