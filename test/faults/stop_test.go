package faults_test

import (
	"testing"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/audit"
	"github.com/mensajero/mensajero/test/harness"
)

func TestKillAtRandomMoments(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		r := start(t, store, "--lease", lease.String())
		kills, each := audit.Size(t, 4, 50), audit.Size(t, 150, 2000)
		for range kills {
			r.load.During(each, r.server.Restart)
		}
		t.Logf("%d kills", kills)
		r.load.Audit(r.relay)
	})
}

// The worst moment, which chance may not find: the relay has the mail and has yet to say so.
func TestKillBeforeTheRelayAnswers(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		r := start(t, store, "--lease", lease.String())
		r.relay.SetScript(takeWithoutAnswering())
		r.load.Send(1)
		r.relay.Wait(t, 1)
		r.server.Restart()
		wantSecondCopy(t, r, "interrupted")
	})
}

func TestSIGTERMUnderLoad(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		// No lease lapses in this test, so a claim that was not released stays sending.
		r := start(t, store, "--lease", "1h")
		for range audit.Size(t, 3, 20) {
			r.load.During(audit.Size(t, 150, 1000), func() { stopAndStart(t, r.server) })
		}
		if report := r.load.AuditExactlyOnce(r.relay); report.Interrupted > 0 {
			t.Errorf("clean stops interrupted %d messages", report.Interrupted)
		}
	})
}

func TestSIGTERMWhileTheRelayWithholdsItsAnswer(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		r := start(t, store, "--lease", "1h", "--shutdown-timeout", "8s")
		r.relay.SetScript(takeWithoutAnswering())
		r.load.Send(1)
		r.relay.Wait(t, 1)
		stopAndStart(t, r.server)
		wantSecondCopy(t, r, "uncertain")
	})
}

func takeWithoutAnswering() relaytest.Script {
	return relaytest.On(relaytest.EndOfData, relaytest.Action{Keep: true, Silence: true}).Times(1)
}

func stopAndStart(t *testing.T, server *harness.Server) {
	t.Helper()
	if code := server.Stop(); code != 0 {
		t.Fatalf("exit code %d after SIGTERM, want 0", code)
	}
	server.Restart()
}

// wantSecondCopy checks that the only message went out twice, and that its history says why.
func wantSecondCopy(t *testing.T, r rig, event string) {
	t.Helper()
	report := r.load.Audit(r.relay)
	if report.ExtraCopies != 1 {
		t.Errorf("%d extra copies, want 1", report.ExtraCopies)
	}
	m := report.Messages[0]
	if entries := m.Entries(event); len(entries) == 0 || entries[0].Detail == "" {
		t.Errorf("the history is %+v, want an entry %q with the reason", m.History, event)
	}
}
