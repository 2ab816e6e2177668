package api

import (
	"strings"
	"testing"
	"time"

	"github.com/mensajero/mensajero/test/harness"
)

func soon() time.Time { return time.Now().Add(2 * time.Second).Truncate(time.Second) }

func TestAScheduledMessageGoesOutWhenItIsDue(t *testing.T) {
	onEachStore(t, func(t *testing.T, s service) {
		due := soon()
		m := finish(t, s.shop, draft("later", harness.Object{"scheduled_at": due.Format(time.RFC3339)}), "sent")
		if arrived := s.relay.Mail()[0].At; arrived.Before(due) || m.Attempts != 1 {
			t.Errorf("due at %s, it arrived at %s after %d attempts", due, arrived, m.Attempts)
		}
	})
}

func TestAMessageExpiresWhileItCannotBeSent(t *testing.T) {
	onEachStore(t, func(t *testing.T, s service) {
		s.relay.Stop()
		expiry := soon()
		m := finish(t, s.shop, draft("reset", harness.Object{"expires_at": expiry.Format(time.RFC3339)}), "failed")
		if last := m.History[len(m.History)-1]; m.Reason != "expired" || last.At.Before(expiry) || !strings.Contains(last.Detail, "expires_at") {
			t.Errorf("it expires at %s, and ended as %+v", expiry, m)
		}
	})
}
