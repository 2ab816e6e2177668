package api

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/harness"
)

func TestSendAndReadBack(t *testing.T) {
	onEachStore(t, func(t *testing.T, s service) {
		file := bytes.Repeat([]byte{0, 1, 254, 255}, 50_000)
		m := finish(t, s.shop, draft("Größe <b>", harness.Object{
			"cc": `"Doe, Jo" <jo@example.org>`, "html": "<p>Hi</p>", "headers": harness.Object{"X-Order": "7"},
			"attachments": []harness.Object{{"filename": "r.pdf", "content": file}},
		}), "sent")

		reply := s.shop.Get(t, "/v1/messages/"+strings.ToUpper(m.ID)+"?wait=50s").Want(t, http.StatusOK)
		for _, want := range []string{
			`"subject":"Größe <b>"`, `"cc":["\"Doe, Jo\" <jo@example.org>"]`, `"html":"<p>Hi</p>"`, `"headers":{"X-Order":"7"}`,
			`"key":"shop"`, `{"filename":"r.pdf","content_type":"application/pdf","content_id":null,"size":200000}`,
		} {
			if !bytes.Contains(reply.Body, []byte(want)) {
				t.Errorf("%s lacks %s", reply.Body, want)
			}
		}
		raw := s.shop.Get(t, "/v1/messages/"+m.ID+"/raw").Want(t, http.StatusOK)
		if !bytes.Equal(raw.Body, s.relay.Wait(t, 1)[0].Data) {
			t.Error("/raw is not what the relay received")
		}
		if h := raw.Header; !strings.HasPrefix(h.Get("Content-Disposition"), "attachment") ||
			h.Get("X-Content-Type-Options") != "nosniff" || !strings.Contains(h.Get("Content-Security-Policy"), "sandbox") {
			t.Errorf("a browser might render /raw: %v", h)
		}

		s.relay.SetScript(relaytest.Refuse("ana@example.org", "550 5.1.1 no such user"))
		if failed := finish(t, s.shop, draft("refused"), "failed"); failed.Reason != "rejected" || failed.Recipients[0].Code != 550 {
			t.Errorf("got %+v", failed)
		}
		unfinished := s.shop.Post(t, "/v1/messages?wait=1ms", draft("later", later)).Want(t, http.StatusAccepted)
		waiting := harness.Decode[harness.Message](t, s.shop.Get(t, unfinished.Header.Get("Location")+"?wait=1ms").Want(t, http.StatusOK))
		if waiting.Status != "scheduled" || waiting.NextAttemptAt.Year() != 2099 {
			t.Errorf("got %+v", waiting)
		}
	})
}

func TestRefusedRequestsStoreNothing(t *testing.T) {
	s := start(t, "--max-message-bytes", "100KiB", "--allow-to", "example.org")
	c := s.shop.WithHeader("Idempotency-Key", "k")
	post := func(body any) harness.Reply { return c.Post(t, "/v1/messages", body) }
	wantProblem(t, post(`{"subjet": "a", "to": ["a@example.org", "b", "c@example.net"], "text": 5, "headers": {"bcc": "d@example.org"}}`),
		422, "invalid", "subjet", "text", "from", "to[1]", "to[2]", "subject", "headers.bcc")
	wantProblem(t, post("{\"subject\": \"Jos\xe9\"}"), 400, "unreadable")
	wantProblem(t, post(draft("big", harness.Object{"text": strings.Repeat("a", 100<<10+1)})), 413, "too_large", "(size)")
	wantProblem(t, post(strings.Repeat(" ", 4<<20)), 413, "too_large")
	wantProblem(t, c.Post(t, "/v1/messages?wait=2m", draft("a")), 422, "invalid", "wait")
	wantProblem(t, c.Post(t, "/v1/messages/batch", slices.Repeat([]harness.Object{draft("a")}, 501)), 422, "invalid", "batch")
	for _, key := range []string{"", strings.Repeat("k", 257)} {
		wantProblem(t, c.WithHeader("Idempotency-Key", key).Post(t, "/v1/messages", draft("a")), 422, "invalid_idempotency_key", "Idempotency-Key")
	}
	nonsense, _ := sendBatch(t, c, slices.Repeat([]harness.Object{draft("a", harness.Object{"to": strings.Repeat("a,", 100)})}, 51))
	if full, cut := len(nonsense[49].Error.Errors), len(nonsense[50].Error.Errors); full != 100 || cut != 1 {
		t.Errorf("the items before and after the 5,000th fault list %d and %d", full, cut)
	}
	wantListed(t, s.admin, "")
	c.Send(t, draft("the key is still free"))
}

func TestIdempotency(t *testing.T) {
	onEachStore(t, func(t *testing.T, s service) {
		key := strings.Repeat("é", 256)
		c := s.shop.WithHeader("Idempotency-Key", key)
		first := finish(t, c, draft("José"), "sent")

		// The same message: chunked, in Latin-1, spelt otherwise, and under the name's other secret.
		body := io.MultiReader(strings.NewReader("{\"Text\":\"Thanks!\",\"To\":[\" ana@example.org;\"],\"cc\":null,\"Subject\":\"Jos\xe9\",\"From\":\"shop@example.com\"}"))
		again := c.WithKey(rotatedSecret).WithHeader("Content-Type", "text/plain; charset=iso-8859-1").Post(t, "/v1/messages", body).Want(t, http.StatusAccepted)
		if harness.Decode[harness.Message](t, again).ID != first.ID || again.Header.Get("Idempotent-Replayed") != "true" {
			t.Errorf("%v, want a replay of %s", again, first.ID)
		}
		wantProblem(t, c.Post(t, "/v1/messages", draft("different")), 409, "idempotency_conflict")
		wantProblem(t, c.Post(t, "/v1/messages/batch", []harness.Object{draft("José")}), 409, "idempotency_conflict")
		finish(t, c.WithKey(otherSecret), draft("another name has its own keys"), "sent")

		c.Do(t, http.MethodDelete, "/v1/messages/"+first.ID, nil).Want(t, http.StatusNoContent)
		finish(t, c, draft("the key went with its message"), "sent")
		if s.relay.Count() != 3 {
			t.Errorf("the relay got %d messages, want 3", s.relay.Count())
		}
	})
}

func TestRepeatingABatchCompletesIt(t *testing.T) {
	onEachStore(t, func(t *testing.T, s service) {
		c := s.shop.WithHeader("Idempotency-Key", "batch-1")
		drafts := []harness.Object{draft("bad", harness.Object{"to": "nobody"}), draft("a", later), draft("b", later), draft("b", later)}
		first, _ := sendBatch(t, c, drafts)
		if first[0].Error.Errors[0].Field != "to[0]" || first[1].Message.Subject != "a" || first[2].Message.ID == first[3].Message.ID {
			t.Fatalf("got %+v", first)
		}
		if _, reply := sendBatch(t, c, drafts); reply.Header.Get("Idempotent-Replayed") != "true" {
			t.Errorf("%v, want a replay", reply)
		}

		// This leaves the store as a crash in the middle of the batch would.
		c.Do(t, http.MethodDelete, "/v1/messages/"+first[2].Message.ID, nil).Want(t, http.StatusNoContent)
		again, reply := sendBatch(t, c, drafts)
		for i := 1; i < len(drafts); i++ {
			if same := again[i].Message.ID == first[i].Message.ID; same == (i == 2) || reply.Header.Get("Idempotent-Replayed") != "" {
				t.Errorf("item %d: %v", i, reply)
			}
		}
		wantProblem(t, c.Post(t, "/v1/messages/batch", append(drafts, draft("c"))), 409, "idempotency_conflict")
		wantListed(t, c, "", "b", "b", "a")
	})
}
