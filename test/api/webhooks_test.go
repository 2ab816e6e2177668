package api

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/harness"
)

// hooked is a service whose settings file holds webhooks.
type hooked struct {
	service
	settings string
}

func webhooksFile(entries ...string) string {
	if len(entries) == 0 {
		return "lease: 30s\n...\n"
	}
	return "webhooks:\n" + strings.Join(entries, "") + "...\n"
}

func launchHooked(t *testing.T, flags []string, entries ...string) hooked {
	t.Helper()
	settings := harness.File(t, webhooksFile(entries...))
	return hooked{launch(t, append(flags, "--config", settings)...), settings}
}

func (s hooked) reload(t *testing.T, entries ...string) {
	t.Helper()
	harness.Replace(t, s.settings, webhooksFile(entries...))
	s.admin.Post(t, "/v1/reload", nil).Want(t, http.StatusOK)
}

func (s hooked) awaitWebhook(t *testing.T, name, health string, retrying int) (hook harness.Webhook) {
	t.Helper()
	s.Await("the webhook to be "+health, func() error {
		if hook = s.admin.Webhooks(t)[name]; hook.Health != health || hook.Retrying != retrying || hook.LagSeconds > 0 {
			return fmt.Errorf("it is %+v", hook)
		}
		return nil
	})
	return hook
}

func TestWebhooksFollowTheirSettings(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		all, some, added := harness.StartReceiver(t), harness.StartReceiver(t), harness.StartReceiver(t)
		s := launchHooked(t, store.Flags(), all.Entry("all"), some.Entry("some", "keys: [shop]", "events: [failed, bounced]"))
		s.relay.SetScript(relaytest.Refuse("bo@example.org", "550 5.1.1 no"))
		bo := harness.Object{"to": "bo@example.org"}
		finish(t, s.shop, draft("one"), "sent")
		finish(t, s.other, draft("two", bo), "failed")
		finish(t, s.shop, draft("three", bo), "failed")
		wantTypes(t, some.Await(1), "failed three")
		all.Await(3)
		if diff := cmp.Diff(s.admin.Feed(t, "").Events[2:], some.Events()); diff != "" {
			t.Errorf("the webhook's event is not the feed's (-feed +webhook):\n%s", diff)
		}

		// A new webhook starts at the present, a changed one goes on, and a removed one stops.
		s.reload(t, some.Entry("some"), added.Entry("added"))
		finish(t, s.shop, draft("four"), "sent")
		wantTypes(t, added.Await(1), "sent four")
		wantTypes(t, some.Await(2), "failed three", "sent four")

		// A clean restart repeats nothing.
		s.Stop()
		s.Restart()
		s.AwaitReady()
		finish(t, s.shop, draft("five"), "sent")
		wantTypes(t, added.Await(2), "sent four", "sent five")
		if hooks := s.admin.Webhooks(t); len(all.Events()) != 3 || len(hooks) != 2 {
			t.Errorf("the removed webhook has had %d events, and the list is %+v", len(all.Events()), hooks)
		}
		for _, route := range []string{"test", "replay?since=2026-01-01T00:00:00Z"} {
			wantProblem(t, s.admin.Post(t, "/v1/webhooks/all/"+route, nil), http.StatusNotFound, "not_found")
		}
	})
}

func TestANewWebhookMissesNothingIfItsNodeIsKilledAtOnce(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		first, added := harness.StartReceiver(t), harness.StartReceiver(t)
		s := launchHooked(t, store.Flags("--lease", "2s"), first.Entry("first"))
		sendAndKill := func(subject string) {
			after := s.admin.Feed(t, "after=now").Next
			finish(t, s.shop, draft(subject), "sent")
			events, _ := awaitFeed(t, s.admin, after, 1)
			wantTypes(t, events, "sent "+subject)
			s.Restart()
			s.AwaitReady()
		}
		sendAndKill("one")
		wantTypes(t, first.Await(1)[:1], "sent one")

		s.reload(t, added.Entry("added"))
		sendAndKill("two")
		wantTypes(t, added.Await(1)[:1], "sent two")
	})
}

func TestAnEventThatIsRefusedForEver(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		receiver := harness.StartReceiver(t)
		var refusals atomic.Int64
		receiver.SetAnswering(func(w http.ResponseWriter, _ *http.Request, e harness.FeedEvent) bool {
			if e.Message.Subject == "poison" {
				refusals.Add(1)
				http.Error(w, "cannot digest it", http.StatusUnprocessableEntity)
			}
			return e.Message.Subject != "poison"
		})
		s, began := launchHooked(t, store.Flags(), receiver.Entry("shop")), time.Now()
		finish(t, s.shop, draft("poison"), "sent")
		finish(t, s.shop, draft("fine"), "sent")
		wantTypes(t, receiver.Await(1), "sent fine")

		poison := s.admin.Feed(t, "").Events[0]
		if failure := s.awaitWebhook(t, "shop", "retrying", 1).Failures[0]; failure.Event != poison.ID || failure.Status != 422 || failure.Answer != "cannot digest it\n" {
			t.Errorf("the failure is shown as %+v", failure)
		}
		s.Restart()
		s.AwaitReady()
		before := refusals.Load()
		s.Await("a retry after the kill", func() error {
			if refusals.Load() == before {
				return fmt.Errorf("there have been %d attempts", before)
			}
			return nil
		})
		wantTypes(t, receiver.Events(), "sent fine")

		receiver.SetAnswering(nil)
		wantProblem(t, s.admin.Post(t, "/v1/webhooks/shop/replay", nil), http.StatusUnprocessableEntity, "invalid", "since")
		s.admin.Post(t, "/v1/webhooks/shop/replay?since="+url.QueryEscape(began.Format(time.RFC3339Nano)), nil).Want(t, http.StatusOK)
		receiver.Await(2)
		s.awaitWebhook(t, "shop", "ok", 0)
		if events := receiver.Events(); len(events) != 3 || events[0].ID != events[1].ID && events[0].ID != events[2].ID {
			t.Errorf("after the replay the receiver has %+v, want both events, one of them again", events)
		}
	})
}

func TestTestingAWebhook(t *testing.T) {
	t.Parallel()
	receiver, elsewhere := harness.StartReceiver(t), harness.StartReceiver(t)
	entry := strings.Replace(receiver.Entry("shop"), "http://", "http://user:hidden@", 1)
	s := launchHooked(t, nil, entry)
	want := func(body string) {
		t.Helper()
		reply := s.admin.Post(t, "/v1/webhooks/shop/test", nil).Want(t, http.StatusOK)
		if text := string(reply.Body); !strings.HasPrefix(text, body) || strings.Contains(text, "hidden") {
			t.Errorf("got %s, want %s", text, body)
		}
	}
	check := func(exitCode int, line string) {
		t.Helper()
		result := harness.Run(t, harness.Command{Path: harness.Binary(t), Args: []string{"check", "--config", s.settings}})
		if result.ExitCode != exitCode || !strings.Contains(result.Stdout, line) || strings.Contains(result.Stdout, "hidden") {
			t.Errorf("check gave %+v, want the exit code %d and %q", result, exitCode, line)
		}
	}
	want(`{"ok":true,"status":200}`)
	check(0, "ok    webhook shop: ")
	wantTypes(t, receiver.Events(), "test ")

	receiver.SetAnswering(func(w http.ResponseWriter, r *http.Request, _ harness.FeedEvent) bool {
		http.Redirect(w, r, elsewhere.URL(), http.StatusTemporaryRedirect)
		return false
	})
	want(`{"ok":false,"status":307}`)
	wantTypes(t, elsewhere.Events())

	receiver.Stop()
	want(`{"ok":false,"error":"`)
	check(1, "FAIL  webhook shop: ")
	if hook := s.admin.Webhooks(t)["shop"]; hook.URL != receiver.URL() {
		t.Errorf("the URL is shown as %s", hook.URL)
	}
}
