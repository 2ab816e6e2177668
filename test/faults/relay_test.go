package faults_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/audit"
	"github.com/mensajero/mensajero/test/harness"
)

func TestRelayDownAtStart(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		relay := startRelay(t)
		relay.Stop()
		r := launch(t, store, relay)
		r.server.AwaitReady()
		r.load.Send(audit.Size(t, 200, 10_000))
		harness.Must(t, relay.Restart())

		for _, m := range r.load.AuditExactlyOnce(relay).Messages {
			if m.Attempts != 1 {
				t.Fatalf("the outage cost %s attempts: it has %d, and history %+v", m.ID, m.Attempts, m.History)
			}
		}
	})
}

func TestRelayDownForLong(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		r := start(t, store, "--lease", lease.String())
		r.load.During(audit.Size(t, 200, 10_000), func() {
			r.relay.Stop()
			awaitMetric(t, r.server, "mensajero_relay_up", 0)
			outlastLeases(t)
			r.load.AwaitProgress(20)
			r.server.Get(t, "/readyz").Want(t, http.StatusOK)
		})
		harness.Must(t, r.relay.Restart())
		r.load.AuditExactlyOnce(r.relay)
		awaitMetric(t, r.server, "mensajero_relay_up", 1)
	})
}

// A connection that has gone silent stays silent, so only the server's deadlines can free its pool.
func TestRelayHangs(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		r := start(t, store, "--smtp-timeout", "2s")
		r.load.During(audit.Size(t, 200, 10_000), func() {
			r.relay.SetScript(relaytest.On("RCPT", relaytest.Action{Silence: true}))
			const pool = 8
			dials := r.relay.Dials()
			harness.Eventually(t, "the server to give up on a silent connection", func() error {
				if r.relay.Dials() <= max(dials, pool) {
					return fmt.Errorf("it has dialled %d times", r.relay.Dials())
				}
				return nil
			})
			r.load.AwaitProgress(20)
		})
		r.relay.SetScript(nil)
		r.load.AuditExactlyOnce(r.relay)
	})
}

func awaitMetric(t *testing.T, server *harness.Server, name string, want float64) {
	t.Helper()
	server.Await(fmt.Sprint(name, " to be ", want), func() error {
		if got := server.Metric(t, name); got != want {
			return fmt.Errorf("it is %v", got)
		}
		return nil
	})
}
