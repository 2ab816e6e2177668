package faults_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/mensajero/mensajero/test/audit"
	"github.com/mensajero/mensajero/test/harness"
)

func TestMongodOutage(t *testing.T) {
	t.Parallel()
	for name, outage := range map[string]struct{ begin, end func(*harness.Mongod) }{
		"killed": {(*harness.Mongod).Kill, (*harness.Mongod).Restart},
		"frozen": {(*harness.Mongod).Freeze, (*harness.Mongod).Thaw},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			mongod := harness.StartMongod(t)
			r := start(t, harness.MongoDB(t, mongod.NewURI()), "--lease", lease.String(), "--request-timeout", "2s")
			for range audit.Size(t, 1, 2) {
				r.load.During(audit.Size(t, 300, 10_000), func() {
					outage.begin(mongod)
					awaitUnavailable(t, r)
					outlastLeases(t)
					outage.end(mongod)
					r.server.AwaitReady()
				})
			}
			r.load.AuditExactlyOnce(r.relay)
		})
	}
}

// An insert that a frozen mongod leaves unanswered is carried out at the thaw, after its client's 503.
func TestARefusalSaysThatTheMessageMayBeStored(t *testing.T) {
	t.Parallel()
	mongod := harness.StartMongod(t)
	r := start(t, harness.MongoDB(t, mongod.NewURI()), "--lease", lease.String(), "--request-timeout", "2s")
	client := r.server.WithHeader("Idempotency-Key", "reset-1")
	harness.Eventually(t, "a request to meet the freeze before the heartbeat does", func() error {
		r.server.AwaitReady()
		mongod.Freeze()
		defer mongod.Thaw()
		reply := client.Post(t, "/v1/messages", harness.Draft("Once")).Want(t, http.StatusServiceUnavailable)
		if problem := harness.Decode[harness.Problem](t, reply); !problem.MaybeStored || !strings.Contains(problem.Detail, "Idempotency-Key is safe") {
			return errors.New(reply.String())
		}
		return nil
	})

	var reply harness.Reply
	harness.Eventually(t, "the retry to be taken", func() error {
		if reply = client.Post(t, "/v1/messages", harness.Draft("Once")); reply.Status != http.StatusAccepted {
			return errors.New(reply.String())
		}
		return nil
	})
	m := r.server.AwaitStatus(t, harness.Decode[harness.Message](t, reply).ID, "sent")
	if stored := audit.List(t, r.server.Client, "scheduled,queued,sending,retrying,sent"); len(stored) != 1 || r.relay.Copies(m.MessageID) == 0 {
		t.Errorf("%d messages are stored, and the relay has %v", len(stored), r.relay.Counts())
	}
}

func TestMongodDownAtStart(t *testing.T) {
	t.Parallel()
	mongod := harness.StartMongod(t)
	mongod.Kill()
	r := launch(t, harness.MongoDB(t, mongod.NewURI()), startRelay(t), "--request-timeout", "2s")
	r.load.During(1, func() {
		awaitUnavailable(t, r)
		mongod.Restart()
		r.server.AwaitReady()
	})
	r.load.AuditExactlyOnce(r.relay)
}

// awaitUnavailable waits until the server turns the load away and says that it is alive but not ready.
func awaitUnavailable(t *testing.T, r rig) {
	t.Helper()
	r.load.AwaitRefusal()
	r.server.Await("the server to be unready", func() error {
		if reply := r.server.Get(t, "/readyz"); reply.Status != http.StatusServiceUnavailable || reply.Header.Get("Retry-After") == "" {
			return fmt.Errorf("%v with the headers %v", reply, reply.Header)
		}
		return nil
	})
	r.server.Get(t, "/healthz").Want(t, http.StatusOK)
}
