package audit

import (
	"strings"
	"testing"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/harness"
)

// The suites are only as good as their audit, so each broken promise must show in it.
func TestCompareFindsEachBrokenPromise(t *testing.T) {
	type (
		stored   = []harness.Message
		received = []relaytest.Mail
	)
	sent := harness.Message{ID: "1", Subject: "order", Status: "sent", MessageID: "<1@example.com>"}
	interrupted, failed, twin := sent, sent, sent
	interrupted.History = []harness.Entry{{Event: "interrupted"}}
	failed.Status = "failed"
	twin.ID, twin.MessageID = "2", "<2@example.com>"

	mail := relaytest.Mail{MessageID: sent.MessageID, Data: []byte(Text("order"))}
	cut, redated, renamed := mail, mail, mail
	cut.Data = mail.Data[:100]
	redated.Data = []byte("Date: later\r\n" + Text("order"))
	renamed.MessageID = twin.MessageID

	for name, c := range map[string]struct {
		stored      stored
		received    received
		fault       string
		lost, extra int
	}{
		"once":                  {stored: stored{sent}, received: received{mail}},
		"an explained copy":     {stored: stored{interrupted}, received: received{mail, mail}, extra: 1},
		"not stored":            {fault: "not in the store", lost: 1},
		"a status that lies":    {stored: stored{sent}, fault: "never reached", lost: 1},
		"failed":                {stored: stored{failed}, received: received{mail}, fault: "ended as failed"},
		"stored twice":          {stored: stored{sent, twin}, received: received{mail, renamed}, fault: "stored as 2"},
		"cut short":             {stored: stored{sent}, received: received{cut}, fault: "without the end"},
		"an unexplained copy":   {stored: stored{sent}, received: received{mail, mail}, fault: "does not explain", extra: 1},
		"one copy too many":     {stored: stored{interrupted}, received: received{mail, mail, mail}, fault: "does not explain", extra: 2},
		"a copy that differs":   {stored: stored{interrupted}, received: received{mail, redated}, fault: "differ", extra: 1},
		"a copy under a new id": {stored: stored{interrupted}, received: received{mail, renamed}, fault: "no stored message's"},
	} {
		t.Run(name, func(t *testing.T) {
			report := compare(map[string]string{"order": "1"}, c.stored, c.received)
			faults := strings.Join(report.faults, "\n")
			if (faults == "") != (c.fault == "") || !strings.Contains(faults, c.fault) {
				t.Errorf("faults are %q, want %q", faults, c.fault)
			}
			if report.Lost != c.lost || report.ExtraCopies != c.extra {
				t.Errorf("%d lost and %d extra, want %d and %d", report.Lost, report.ExtraCopies, c.lost, c.extra)
			}
		})
	}
}
