//go:build chaos

package faults_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/store/mongodb"
	"github.com/mensajero/mensajero/internal/store/sqlite"
	"github.com/mensajero/mensajero/test/audit"
	"github.com/mensajero/mensajero/test/harness"
)

func TestAMillionWaiting(t *testing.T) {
	t.Run("sqlite", func(t *testing.T) { testBacklog(t, harness.SQLite(t)) })
	t.Run("mongodb", func(t *testing.T) {
		// The shared mongod's cache is smaller than this store's indexes.
		mongod := harness.StartMongod(t, "--wiredTigerCacheSizeGB", "2")
		testBacklog(t, harness.MongoDB(t, mongod.NewURI()))
	})
}

func testBacklog(t *testing.T, where harness.Store) {
	const backlogMemory audit.MiB = 150
	waiting := audit.Size(t, 20_000, 1_000_000)
	midway := seed(t, where, waiting)
	relay := relaytest.Start(t, relaytest.Options{Addr: harness.Address(t), IDsOnly: true})
	relay.Stop()
	r := launch(t, where, relay)
	r.server.AwaitReady()
	harness.Eventually(t, "the backlog to be counted", func() error {
		if counts := r.server.Overview(t).Messages; counts["queued"]+counts["sending"] != waiting {
			return fmt.Errorf("the counts are %v, want %d waiting", counts, waiting)
		}
		return nil
	})

	r.load.During(waiting/100, func() { timePages(t, r.server, midway) })
	audit.AtMost(t, "slowest acknowledgement meanwhile", r.load.Slowest(), time.Second)
	audit.AtMost(t, "peak memory while they wait", audit.InMiB(r.server.PeakRSS()), backlogMemory)

	harness.Must(t, relay.Restart())
	relay.Wait(t, waiting/100)
	r.server.Kill()
	restarted := time.Now()
	r.server.Restart()
	r.server.AwaitReady()
	audit.AtMost(t, "from a restart after kill -9 to ready", time.Since(restarted), 2*time.Second)

	// A tenth of the backlog drains, with an urgent message after each hundredth.
	var slowest time.Duration
	before, began := relay.Count(), time.Now()
	for range 10 {
		relay.Wait(t, relay.Count()+waiting/100)
		slowest = max(slowest, timeUrgentMessage(t, r))
	}
	t.Logf("draining at %.0f messages a second", float64(relay.Count()-before)/time.Since(began).Seconds())
	if relay.Distinct() >= waiting {
		t.Error("the urgent messages waited for the backlog")
	}
	audit.AtMost(t, "slowest high-priority message", slowest, 2*time.Second)
	audit.AtMost(t, "peak memory while they drain", audit.InMiB(r.server.PeakRSS()), backlogMemory)
}

// timePages reads pages of 100 by status and by time, and holds each kind's median to the limit.
func timePages(t *testing.T, server *harness.Server, midway message.Message) {
	t.Helper()
	at := midway.CreatedAt.Format(time.RFC3339Nano)
	for _, page := range []struct {
		name, query string
		length      int
	}{
		{"newest", "", 100},
		{"a common status", "&status=queued", 100},
		{"a status that none has", "&status=failed", 0},
		{"deep in a status", "&status=queued&until=" + at, 100},
		{"since a time", "&since=" + at, 100},
		{"until a time", "&until=" + at, 100},
	} {
		times := make([]time.Duration, 11)
		for i := range times {
			start := time.Now()
			reply := server.Get(t, "/v1/messages?limit=100"+page.query).Want(t, http.StatusOK)
			times[i] = time.Since(start)
			if got := len(harness.Decode[harness.Page](t, reply).Messages); got != page.length {
				t.Fatalf("the page of %s has %d messages, want %d", page.name, got, page.length)
			}
		}
		slices.Sort(times)
		what := fmt.Sprintf("median page during intake, %s (slowest %v)", page.name, slices.Max(times).Round(time.Millisecond))
		audit.AtMost(t, what, times[len(times)/2], 100*time.Millisecond)
	}
}

// timeUrgentMessage returns the time from posting a high-priority message to its being sent.
func timeUrgentMessage(t *testing.T, r rig) time.Duration {
	t.Helper()
	draft := harness.Draft("Reset your password")
	draft["priority"] = "high"
	start := time.Now()
	m := harness.Decode[harness.Message](t, r.server.Post(t, "/v1/messages?wait=60s", draft).Want(t, http.StatusOK))
	took := time.Since(start)
	if m.Status != "sent" || r.relay.Copies(m.MessageID) != 1 {
		t.Fatalf("the urgent message is %s, and the relay has %d copies", m.Status, r.relay.Copies(m.MessageID))
	}
	return took
}

// seed writes n queued messages of 1 KiB straight to the store, and returns the middle one.
func seed(t *testing.T, where harness.Store, n int) (midway message.Message) {
	t.Helper()
	db, err := openStore(where)
	harness.Must(t, err)
	defer func() { harness.Must(t, db.Close(context.WithoutCancel(t.Context()))) }()

	content := &message.Content{Text: audit.Text("backlog")}
	summary := message.Summary{
		From: message.Address{Mailbox: "shop@example.com"}, To: []message.Address{{Mailbox: "ana@example.org"}},
		Subject: "backlog", Priority: message.Normal, Size: len(content.Text),
	}
	start := time.Now()
	var batch store.Batch
	for i := range n {
		id, created := message.NewID()
		m := message.New(id, created, "", summary, content, "seed")
		if i == n/2 {
			midway = m
		}
		batch.Inserts = append(batch.Inserts, store.Insert{Record: store.Record{Message: m, Token: store.NewToken()}})
		if len(batch.Inserts) == 5000 || i == n-1 {
			_, err := db.Commit(t.Context(), batch) // The server's count shows any item that failed.
			harness.Must(t, err)
			batch.Inserts = batch.Inserts[:0]
		}
	}
	t.Logf("%d messages written in %v", n, time.Since(start).Round(time.Second))
	return midway
}

func openStore(where harness.Store) (store.Store, error) {
	if where.MongoURI != "" {
		return mongodb.Open(where.MongoURI)
	}
	return sqlite.Open(where.DataDir)
}
