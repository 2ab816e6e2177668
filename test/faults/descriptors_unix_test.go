//go:build unix

package faults_test

import (
	"strings"
	"testing"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/audit"
	"github.com/mensajero/mensajero/test/harness"
)

func TestIdleClientsLeaveDescriptorsForTheRelayAndTheStore(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		// The relay is down at first, so that every connection to it is opened after the clients have come.
		relay := relaytest.Start(t, relaytest.Options{Addr: harness.Address(t)})
		relay.Stop()
		server := harness.LaunchServer(t, harness.Command{
			Path: harness.Program(t, "sh"),
			Args: append([]string{"-c", `ulimit -n 256 && exec "$0" "$@"`, harness.Binary(t)}, store.Flags("--smtp-url", relay.URL())...),
		})
		server.AwaitReady()
		for range 300 {
			server.Dial(t, "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
		}
		harness.Must(t, relay.Restart())

		// These clients are new too, and come behind all the idle ones.
		load := audit.NewLoad(t, harness.NewClient(t, server.URL))
		load.Send(200)
		load.AuditExactlyOnce(relay)
		server.Stop()
		if log := server.Stderr(); strings.Contains(log, "too many open files") || !strings.Contains(log, "ulimit -n") {
			t.Error("want advice on the limit in the log, and no call that ran out of descriptors")
		}
	})
}
