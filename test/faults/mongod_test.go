package faults_test

import (
	"fmt"
	"net/http"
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
