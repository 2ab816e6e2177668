package storage_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/store/storetest"
	"github.com/mensajero/mensajero/test/audit"
	"github.com/mensajero/mensajero/test/harness"
)

// damageReport is part of GET /v1/monitor.
type damageReport struct {
	Damage struct {
		File     bool     `json:"file"`
		Messages int      `json:"messages"`
		IDs      []string `json:"ids"`
	} `json:"damage"`
}

// zeroPage zeroes the page of the SQLite file that holds a text, and returns what the page held.
func zeroPage(t *testing.T, place harness.Store, text string) (held []byte) {
	t.Helper()
	const pageSize = 4096
	path := filepath.Join(place.DataDir, "mensajero.db")
	file, err := os.ReadFile(path)
	harness.Must(t, err)
	start := bytes.Index(file, []byte(text)) / pageSize * pageSize
	if start == 0 {
		t.Fatalf("the file does not hold %q", text)
	}
	held = slices.Clone(file[start : start+pageSize])
	clear(file[start : start+pageSize])
	harness.Must(t, os.WriteFile(path, file, 0o600))
	return held
}

func TestAZeroedPageHoldsUpOnlyItsOwnMail(t *testing.T) {
	t.Parallel()
	for _, part := range []string{"subject", "body"} {
		t.Run("a page of each "+part, func(t *testing.T) {
			t.Parallel()
			n, place := audit.Size(t, 300, 3000), harness.SQLite(t)
			ids := seed(t, place, n, func(i int) store.Insert {
				in := storetest.Sample(message.Queued)
				in.Subject, in.Content.Text = fmt.Sprintf("subject %d.", i), fmt.Sprintf("body %d.", i)+in.Content.Text
				return in
			})
			held := zeroPage(t, place, fmt.Sprintf("%s %d.", part, n/3))
			lost := bytes.Count(held, []byte(part+" "))
			if result := command(t, "check", place); result.ExitCode == 0 {
				t.Errorf("the check passed: %s", result.Stdout)
			} else {
				wantText(t, "the check", result.Stdout, "FAIL  store", "damaged pages")
			}

			relay := relaytest.Start(t, relaytest.Options{})
			server := harness.StartServer(t, place.Flags("--smtp-url", relay.URL(), "--lease", "2s")...)
			awaitCount(t, server, "sent", n-lost)
			if part == "body" {
				awaitCount(t, server, "failed", lost)
			}
			server.AwaitStatus(t, server.Send(t, harness.Draft("new")).ID, "sent")
			if relay.Count() != n-lost+1 || relay.Distinct() != relay.Count() {
				t.Errorf("the relay got %d copies of %d mails, want one each of %d", relay.Count(), relay.Distinct(), n-lost+1)
			}
			if listed := len(audit.List(t, server.Client, "sent")); listed != n-lost+1 {
				t.Errorf("%d messages are listed as sent, want %d", listed, n-lost+1)
			}
			wantProblem(t, server.Get(t, "/v1/messages/"+ids[n/3]), http.StatusInternalServerError, "damaged")
			server.AwaitLog("the store is damaged", ids[n/3])
			report := harness.Decode[damageReport](t, server.Get(t, "/v1/monitor")).Damage
			if !report.File || report.Messages != lost || !slices.Contains(report.IDs, ids[n/3]) {
				t.Errorf("the monitor reports %+v, want the file and %d messages", report, lost)
			}
			if file, messages := server.Metric(t, "mensajero_store_damaged"), server.Metric(t, "mensajero_damaged_messages"); file != 1 || int(messages) != lost {
				t.Errorf("the metrics say %v and %v, want 1 and %d", file, messages, lost)
			}

			// Retention takes all that the damage lets it.
			server.Stop()
			server.Command.Args = append(server.Command.Args, "--retention", "1ms")
			server.Restart()
			awaitLong(t, server.Process, "retention", func() bool {
				counts := server.Overview(t).Messages
				return counts != nil && counts["sent"] <= 3*lost
			})
			server.AwaitReady()

			server.Stop()
			recovered := harness.SQLite(t)
			saved := harness.Run(t, harness.Command{Path: harness.Binary(t), Args: append([]string{"recover", "--into", recovered.DataDir}, place.Flags()...)})
			wantText(t, "the recovery", saved.Stdout, "Saved", "lost rows")
			wantText(t, "the check after it", command(t, "check", recovered).Stdout, "ok    store")
			server = harness.StartServer(t, recovered.Flags("--retention", "1ms")...)
			awaitCount(t, server, "sent", 0)
		})
	}
}

func TestDamageInsideAnAttachmentIsNotMailed(t *testing.T) {
	t.Parallel()
	place := harness.SQLite(t)
	in := storetest.Large(message.Queued, 100_000)
	seed(t, place, 1, func(int) store.Insert { return in })
	execute(t, place, `UPDATE contents SET data = CAST(substr(data, 1, 50000) || zeroblob(9) || substr(data, 50010) AS BLOB)`)
	wantText(t, "the check", command(t, "check", place).Stdout, "FAIL  store", in.ID)

	server := harness.StartServer(t, place.Flags("--lease", "1s")...)
	if m := harness.Decode[harness.Page](t, server.Get(t, "/v1/messages")).Messages; len(m) != 1 {
		t.Fatalf("listed %v", m)
	}
	awaitCount(t, server, "failed", 1)
}

func TestARecordThatDoesNotDecodeIsNamedAndCanBeDeleted(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, place harness.Store) {
		ids := seed(t, place, 4, func(int) store.Insert { return storetest.Sample(message.Queued) })
		for _, id := range ids[1:3] {
			if place.MongoURI == "" {
				execute(t, place, `UPDATE messages SET summary = x'0b7f' WHERE id = ?`, id)
			} else {
				_, err := mongoDatabase(t, place.MongoURI).Collection("messages").UpdateByID(t.Context(), id, bson.M{"$set": bson.M{"to": 7}})
				harness.Must(t, err)
			}
		}
		wantText(t, "the check", command(t, "check", place).Stdout, "FAIL  store", ids[1], ids[2])

		server := harness.StartServer(t, place.Flags()...)
		awaitCount(t, server, "sent", 2)
		type page struct {
			harness.Page
			Damaged []string `json:"damaged"`
		}
		first := harness.Decode[page](t, server.Get(t, "/v1/messages?limit=2").Want(t, http.StatusOK))
		second := harness.Decode[page](t, server.Get(t, "/v1/messages?limit=2&after="+first.Next).Want(t, http.StatusOK))
		if len(first.Messages) != 1 || len(second.Messages) != 1 || !slices.Equal(append(first.Damaged, second.Damaged...), []string{ids[2], ids[1]}) {
			t.Errorf("the pages are %+v and %+v", first, second)
		}
		wantProblem(t, server.Get(t, "/v1/messages/"+ids[1]), http.StatusInternalServerError, "damaged")
		wantProblem(t, server.Post(t, "/v1/messages/"+ids[1]+"/cancel", nil), http.StatusInternalServerError, "damaged")
		server.AwaitLog("a stored message is damaged", ids[1])
		wantText(t, "a bulk cancel", string(server.Post(t, "/v1/messages/cancel?status=queued", nil).Want(t, http.StatusOK).Body), `"count":0`, `"more":false`)

		for _, id := range ids[1:3] {
			server.Do(t, http.MethodDelete, "/v1/messages/"+id, nil).Want(t, http.StatusNoContent)
		}
		awaitLong(t, server.Process, "the damage to be gone", func() bool { return server.Metric(t, "mensajero_damaged_messages") == 0 })
		wantText(t, "the check", command(t, "check", place).Stdout, "ok    store")
	})
}

func wantProblem(t *testing.T, reply harness.Reply, status int, code string) {
	t.Helper()
	if problem := harness.Decode[harness.Problem](t, reply.Want(t, status)); problem.Code != code {
		t.Errorf("got the problem %+v, want %s", problem, code)
	}
}
