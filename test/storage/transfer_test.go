package storage_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/store/storetest"
	"github.com/mensajero/mensajero/test/audit"
	"github.com/mensajero/mensajero/test/harness"
)

func startMigrate(t *testing.T, both harness.Store) *harness.Process {
	t.Helper()
	return harness.Start(t, harness.Command{Path: harness.Binary(t), Args: append([]string{"migrate"}, both.Flags()...)})
}

func wantRefusal(t *testing.T, name string, place harness.Store, words string) {
	t.Helper()
	if result := command(t, name, place); result.ExitCode != 1 || !strings.Contains(result.Stdout+result.Stderr, words) {
		t.Errorf("%s gave %+v, want a refusal with %q", name, result, words)
	}
}

func TestAStoreOfFormat1IsCopiedIntoMongoDBAndFinished(t *testing.T) {
	t.Parallel()
	both := harness.MongoDB(t, harness.MongoURI(t))
	folder := harness.Store{DataDir: both.DataDir}
	wantRefusal(t, "migrate", both, "there is no SQLite store")
	restore(t, folder)

	used := harness.Store{DataDir: both.DataDir, MongoURI: harness.MongoURI(t)}
	seed(t, used, 1, func(int) store.Insert { return storetest.Sample(message.Sent) })
	wantRefusal(t, "migrate", used, "has been used already")
	wantText(t, "the check after a refusal", command(t, "check", folder).Stdout, "ok    store", "format 1")

	wantText(t, "the output", command(t, "migrate", both).Stdout, "Copied and verified 8 messages")
	wantRefusal(t, "serve", folder, "has been copied into MongoDB")
	wantRefusal(t, "check", folder, "has been copied into MongoDB")
	wantRefusal(t, "migrate", harness.Store{DataDir: both.DataDir, MongoURI: harness.MongoURI(t)}, "another MongoDB database")
	server := wantFixturesFinished(t, both)
	server.AwaitLog("status=sent")
	if strings.Contains(server.Stderr(), "holds a SQLite store") {
		t.Errorf("the server warns of mail that has been copied:\n%s", server.Stderr())
	}

	// A repeat must not bring back what has been sent since.
	wantText(t, "the output of a repeat", command(t, "migrate", both).Stdout, "already")
	awaitCount(t, server, "sent", 6)
	harness.Must(t, os.Remove(filepath.Join(folder.DataDir, "mensajero.moved")))
	harness.StartServer(t, oldMailFlags(folder)...)
	wantRefusal(t, "migrate", both, "in use by another")
}

func TestACopyGoesOnAfterAKill(t *testing.T) {
	t.Parallel()
	mongod := harness.StartMongod(t, "--setParameter", "enableTestCommands=1", "--wiredTigerCacheSizeGB", "1")
	both := harness.MongoDB(t, mongod.NewURI())
	folder := harness.Store{DataDir: both.DataDir}
	n, every := audit.Size(t, 2500, 1_000_000), 50
	ids := seed(t, folder, n, func(i int) store.Insert {
		in := storetest.Sample(message.Sent)
		if i%every == 0 {
			in = storetest.Sample(message.Queued)
		} else if i%1000 == 1 {
			in = storetest.Large(message.Sent, 300_000)
		}
		in.IdempotencyKey = fmt.Sprint("order-", i)
		return in
	})

	// The first run sticks in the middle of a portion, at full size halfway through, and is killed there.
	stick := func(mode string) {
		_, err := mongod.Admin(bson.D{
			{Key: "configureFailPoint", Value: "hangAfterCollectionInserts"}, {Key: "mode", Value: mode},
			{Key: "data", Value: bson.M{"collectionNS": mongoDatabase(t, both.MongoURI).Name() + ".messages"}},
		})
		harness.Must(t, err)
	}
	messages := mongoDatabase(t, both.MongoURI).Collection("messages")
	copied := func() int {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		count, err := messages.EstimatedDocumentCount(ctx)
		harness.Must(t, err)
		return int(count)
	}
	harness.Binary(t)
	began, run := time.Now(), startMigrate(t, both)
	awaitLong(t, run, "a part of the copy", func() bool { return copied() >= n/2-1250 })
	stick("alwaysOn")
	awaitLong(t, run, "the first messages", func() bool { return copied() > 0 })
	peak := run.PeakRSS()
	run.Kill()
	stick("off")
	t.Logf("killed with %d of %d messages copied", copied(), n)

	wantRefusal(t, "serve", folder, "partly copied")
	wantRefusal(t, "check", both, "unfinished copy")
	relay := relaytest.Start(t, relaytest.Options{IDsOnly: true})
	server := harness.LaunchServer(t, harness.Command{Args: harness.MongoDB(t, both.MongoURI).Flags("--smtp-url", relay.URL())})
	server.Get(t, "/readyz").Want(t, http.StatusServiceUnavailable)
	if relay.Count() > 0 {
		t.Errorf("a server sent %d mails from the unfinished copy", relay.Count())
	}

	run.Restart()
	awaitLong(t, server.Process, "the copy to end", func() bool {
		peak = max(peak, peakSoFar(run))
		return !run.Running()
	})
	wantText(t, "the output", run.Output(), "verifying messages", fmt.Sprintf("Copied and verified %d messages", n))
	t.Logf("copied and verified in %v, both runs together", time.Since(began).Round(time.Second))
	audit.AtMost(t, "peak memory", audit.InMiB(peak), 128)

	server.AwaitReady()
	awaitCount(t, server, "queued", 0)
	server.AwaitStatus(t, ids[(n-1)/every*every], "sent")
	awaitCount(t, server, "sent", n)
	if waiting := (n + every - 1) / every; relay.Count() != waiting || relay.Distinct() != waiting {
		t.Errorf("the relay got %d copies of %d mails, want one each of %d", relay.Count(), relay.Distinct(), waiting)
	}
}

// peakSoFar is PeakRSS for a program that may end at any moment. It is 0 once that has happened.
func peakSoFar(p *harness.Process) (bytes int64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(peak, &bytes)
	return bytes << 10
}
