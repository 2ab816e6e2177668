package api

import (
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/harness"
)

func TestFilters(t *testing.T) {
	onEachStore(t, func(t *testing.T, s service) {
		s.relay.SetScript(relaytest.Refuse("gone@example.org", "550 5.1.1 no such user"))
		tagged := func(value string) harness.Object { return harness.Object{"tags": harness.Object{"kind": value}} }
		finish(t, s.shop, draft("sent", tagged("a:b"), harness.Object{"bcc": "José+x@Bücher.example"}), "sent")
		finish(t, s.shop, draft("failed", tagged(".*"), harness.Object{"to": "gone@example.org"}), "failed")
		partial := finish(t, s.other, draft("partial", harness.Object{"cc": "gone@example.org"}), "partial")
		s.other.Send(t, draft("scheduled", later, tagged("a:b")))

		at := url.QueryEscape(partial.CreatedAt.In(time.FixedZone("", 3600)).Format(time.RFC3339Nano))
		for query, want := range map[string][]string{
			"":                             {"scheduled", "partial", "failed", "sent"},
			"status=failed":                {"failed"},
			"status=sent,scheduled":        {"scheduled", "sent"},
			"status=canceled":              nil,
			"reason=rejected":              {"partial", "failed"},
			"address=GONE@example.org":     {"partial", "failed"},
			"address=one@example.org":      nil,
			"tag=kind:a:b":                 {"scheduled", "sent"},
			"tag=kind:.*":                  {"failed"},
			"key=newsletter":               {"scheduled", "partial"},
			"key=shop&tag=kind:a:b":        {"sent"},
			"since=" + at:                  {"scheduled", "partial"},
			"until=" + at:                  {"failed", "sent"},
			"since=" + at + "&until=" + at: nil,
			"address=" + url.QueryEscape("JOSÉ+X@bücher.example"): {"sent"},
		} {
			wantListed(t, s.admin, query, want...)
		}
		wantProblem(t, s.admin.Get(t, "/v1/messages?subject=a"), 422, "invalid", "subject")
		wantProblem(t, s.admin.Get(t, "/v1/messages?status=done&limit=501&after=7"), 422, "invalid", "status", "limit", "after")
	})
}

func TestPagesShowEachMessageOnceWhileMoreArrive(t *testing.T) {
	onEachStore(t, func(t *testing.T, s service) {
		results, _ := sendBatch(t, s.shop, slices.Repeat([]harness.Object{draft("old", later)}, 30))
		var want, got []string
		for _, result := range slices.Backward(results) {
			want = append(want, result.Message.ID)
		}
		pages := 0
		for after := ""; pages == 0 || after != ""; pages++ {
			page := list(t, s.shop, "status=scheduled&limit=10&after="+after)
			for _, m := range page.Messages {
				got = append(got, m.ID)
			}
			after = page.Next
			s.shop.Send(t, draft("new", later))
		}
		if !slices.Equal(got, want) || pages != 3 {
			t.Errorf("%d pages gave %v, want 3 with %v", pages, got, want)
		}
	})
}
