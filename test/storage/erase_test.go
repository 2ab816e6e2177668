package storage_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/harness"
)

// traces counts a text in every file of the data folder and every document of the database.
func traces(t *testing.T, place harness.Store, text string) (count int) {
	t.Helper()
	folder := os.DirFS(place.DataDir)
	harness.Must(t, fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(folder, path)
		count += bytes.Count(data, []byte(text))
		return err
	}))
	if place.MongoURI == "" {
		return count
	}
	db := mongoDatabase(t, place.MongoURI)
	names, err := db.ListCollectionNames(t.Context(), bson.M{})
	harness.Must(t, err)
	for _, name := range names {
		var documents []bson.Raw
		cursor, err := db.Collection(name).Find(t.Context(), bson.M{})
		harness.Must(t, err)
		harness.Must(t, cursor.All(t.Context(), &documents))
		for _, document := range documents {
			count += bytes.Count(document, []byte(text))
		}
	}
	return count
}

func awaitNoTraces(t *testing.T, place harness.Store, text string) {
	t.Helper()
	harness.Eventually(t, "the content to leave the store", func() error {
		if count := traces(t, place, text); count > 0 {
			return fmt.Errorf("%q is there %d times", text, count)
		}
		return nil
	})
}

// erasedView is part of a message as the API shows it.
type erasedView struct {
	harness.Message
	KeepContent   bool `json:"keep_content"`
	ContentErased bool `json:"content_erased"`
}

func TestContentIsErasedOnRequest(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, place harness.Store) {
		relay := relaytest.Start(t, relaytest.Options{})
		relay.SetScript(relaytest.Refuse("gone@example.org", "550 5.1.1 no such user"))
		config := harness.File(t, "keys:\n  resets: {secrets: [resets-secret-0123456789], keep-content: false, role: admin}\n")
		server := harness.StartServer(t, place.Flags("--smtp-url", relay.URL(), "--config", config)...)
		server.Client = server.WithKey("resets-secret-0123456789")
		server.Post(t, "/v1/sending/pause", nil).Want(t, http.StatusOK)

		// The key's default, the field itself on large mail, mail that fails, and the field against the default.
		secret := func(times int, more harness.Object) harness.Object {
			draft := harness.Draft("Reset your password")
			draft["text"], draft["headers"] = strings.Repeat("a secret link\n", times), harness.Object{"X-Link": "a secret link"}
			maps.Copy(draft, more)
			return draft
		}
		keyed := server.WithHeader("Idempotency-Key", "reset-1")
		small := keyed.Send(t, secret(1, nil)).ID
		large := server.Send(t, secret(30_000, harness.Object{"keep_content": false})).ID
		failed := server.Send(t, secret(1, harness.Object{"to": "gone@example.org"})).ID
		kept := server.Send(t, secret(0, harness.Object{"text": "to be kept", "headers": nil, "keep_content": true})).ID
		if waiting := server.Message(t, small); waiting.Text != "a secret link\n" || traces(t, place, "a secret link") == 0 {
			t.Fatalf("the content of a waiting message is not stored: %+v", waiting)
		}

		server.Post(t, "/v1/sending/resume", nil).Want(t, http.StatusOK)
		for id, status := range map[string]string{small: "sent", large: "sent", failed: "failed"} {
			server.AwaitStatus(t, id, status)
			if m := harness.Decode[erasedView](t, server.Get(t, "/v1/messages/"+id)); m.KeepContent || !m.ContentErased || m.Text != "" || m.Subject == "" {
				t.Errorf("the %s message reads as %+v", status, m)
			}
			wantProblem(t, server.Get(t, "/v1/messages/"+id+"/raw"), http.StatusGone, "content_erased")
		}
		wantProblem(t, server.Post(t, "/v1/messages/"+failed+"/retry", nil), http.StatusGone, "content_erased")
		wantText(t, "a bulk retry", string(server.Post(t, "/v1/messages/retry?status=failed", nil).Want(t, http.StatusOK).Body), `"count":0`, `"more":false`)
		awaitNoTraces(t, place, "secret link")

		if replay := keyed.Send(t, secret(1, nil)); replay.ID != small {
			t.Errorf("the repeated request made the message %s, want %s again", replay.ID, small)
		}
		awaitNoTraces(t, place, "secret link")
		wantProblem(t, keyed.Post(t, "/v1/messages", secret(1, harness.Object{"keep_content": true})), http.StatusConflict, "idempotency_conflict")
		wantProblem(t, server.Post(t, "/v1/messages", secret(1, harness.Object{"keep_content": "no"})), http.StatusUnprocessableEntity, "invalid")
		if m := server.AwaitStatus(t, kept, "sent"); m.Text != "to be kept" {
			t.Errorf("the message that asked to be kept reads as %+v", m)
		}
		links := 0
		for _, mail := range relay.Wait(t, 3) {
			links += bytes.Count(mail.Data, []byte("a secret link"))
		}
		if want := 2 + 30_001; links != want || relay.Count() != 3 {
			t.Errorf("the relay got %d links in %d mails, want %d in 3", links, relay.Count(), want)
		}
	})
}

// The fixtures' messages finished long ago. On MongoDB, erasing them must wait for the format.
func TestContentRetentionErasesFinishedMail(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, place harness.Store) {
		restore(t, place)
		server := harness.StartServer(t, oldMailFlags(place, "--content-retention", "1s", "--upgrade-wait", "876000h")...)
		if place.MongoURI != "" {
			_, err := mongoDatabase(t, place.MongoURI).Collection("nodes").InsertOne(t.Context(), bson.M{"_id": "old", "heartbeat_at": time.Now()})
			harness.Must(t, err)
			draft := harness.Draft("too early")
			draft["keep_content"] = false
			refusal := server.Post(t, "/v1/messages", draft)
			wantProblem(t, refusal, http.StatusConflict, "not_upgraded")
			wantText(t, "the refusal", string(refusal.Body), "keep_content")
			server.AwaitLog("--content-retention cannot be used until")
			if traces(t, place, "This message was failed.") == 0 {
				t.Error("content was erased beside an old node")
			}
			server.Stop()
			server = harness.StartServer(t, oldMailFlags(place, "--content-retention", "1s", "--upgrade-wait", "1s")...)
		}

		final := []string{"sent", "partial", "failed", "canceled"}
		for _, status := range final {
			awaitNoTraces(t, place, "This message was "+status+".")
		}
		for _, listed := range harness.Decode[harness.Page](t, server.Get(t, "/v1/messages")).Messages {
			m := harness.Decode[erasedView](t, server.Get(t, "/v1/messages/"+listed.ID))
			finished := slices.Contains(final, m.Subject)
			if m.ContentErased != finished || (m.Text == "") != finished || !m.KeepContent {
				t.Errorf("the message that was %s reads as %+v", m.Subject, m)
			}
			switch m.Subject {
			case "sent":
				wantReplay(t, server, m.ID)
			case "failed":
				wantProblem(t, server.Post(t, "/v1/messages/"+m.ID+"/retry", nil), http.StatusGone, "content_erased")
			}
		}
	})
}
