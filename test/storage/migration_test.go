package storage_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/mensajero/mensajero/test/harness"
)

const copies = 8000

func TestSQLiteMigrationGoesOnAfterAKill(t *testing.T) {
	t.Parallel()
	store := harness.SQLite(t)
	restoreMany(t, store, copies)
	// The migration sticks at the last message, in the middle of a transaction.
	execute(t, store, fmt.Sprintf(`CREATE TRIGGER stick BEFORE UPDATE ON messages WHEN old.seq = 100 + %d BEGIN
		SELECT count(*) FROM (WITH RECURSIVE slow(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM slow WHERE n < 1e9) SELECT n FROM slow); END`, copies))

	file := func() []byte {
		data, err := os.ReadFile(filepath.Join(store.DataDir, "mensajero.db"))
		harness.Must(t, err)
		return data
	}
	before := file()
	wantText(t, "the check", command(t, "check", store).Stdout, "ok    store", "format 1", "step 1 (tagged fields)", "back it up")
	if !bytes.Equal(before, file()) {
		t.Error("the check changed the file")
	}

	server := harness.LaunchServer(t, harness.Command{Args: oldMailFlags(store, "--request-timeout", "1s")})
	wantMigrating(t, server, "% done")
	server.Kill()

	filled := queryNumber(t, store, `SELECT filled_to FROM migrations WHERE NOT done`)
	if filled == 0 || filled >= 100+copies {
		t.Fatalf("the kill came with the migration at message %d, and not in the middle", filled)
	}
	wantText(t, "the check", command(t, "check", store).Stdout, "ok    store", "format 2", "step 1 (tagged fields)")
	execute(t, store, fmt.Sprintf(`DROP TRIGGER stick; CREATE TRIGGER once BEFORE UPDATE OF summary ON messages WHEN old.seq <= %d
		BEGIN SELECT raise(ABORT, 'migrated twice'); END`, filled))
	server.Restart()
	wantMigrated(t, server, store, copies)
	if left := queryNumber(t, store, `SELECT count(*) FROM messages WHERE substr(summary, 1, 1) != x'0b'`); left > 0 {
		t.Errorf("%d messages are still in format 1", left)
	}
}

func TestMongoDBMigrationGoesOnAfterAKill(t *testing.T) {
	t.Parallel()
	mongod := harness.StartMongod(t, "--setParameter", "enableTestCommands=1")
	store := harness.MongoDB(t, mongod.NewURI())
	restoreMany(t, store, copies)
	stickIndexBuilds := func(mode string) {
		_, err := mongod.Admin(bson.D{{Key: "configureFailPoint", Value: "hangAfterStartingIndexBuildUnlocked"}, {Key: "mode", Value: mode}})
		harness.Must(t, err)
	}
	settings := func() string {
		raw, err := mongoDatabase(t, store.MongoURI).Collection("settings").FindOne(t.Context(), bson.M{}).Raw()
		harness.Must(t, err)
		return raw.String()
	}
	stickIndexBuilds("alwaysOn")
	before := settings()
	wantText(t, "the check", command(t, "check", store).Stdout, "ok    store", "format 1", "step 1 (waiting mail by key)")

	server := harness.LaunchServer(t, harness.Command{Args: oldMailFlags(store, "--request-timeout", "1s")})
	wantMigrating(t, server, "so far")
	server.Kill()
	if after := settings(); after != before {
		t.Errorf("an unfinished step changed the settings from %s to %s", before, after)
	}

	server.Restart() // It finds the dead node's build still under way.
	stickIndexBuilds("off")
	wantMigrated(t, server, store, copies)
}

// wantMigrating checks how a server behaves during a migration that outlasts --request-timeout.
func wantMigrating(t *testing.T, server *harness.Server, progress string) {
	t.Helper()
	awaitLong(t, server.Process, "progress in the log", func() bool { return strings.Contains(server.Stderr(), progress) })
	server.Get(t, "/healthz").Want(t, http.StatusOK)
	awaitLong(t, server.Process, "progress in /readyz", func() bool {
		detail := harness.Decode[harness.Problem](t, server.Get(t, "/readyz").Want(t, http.StatusServiceUnavailable)).Detail
		return strings.Contains(detail, "a migration of the store is running: step") && strings.Contains(detail, progress)
	})
	if strings.Contains(server.Stderr(), "the store is down") {
		t.Errorf("the log calls the migration an outage:\n%s", server.Stderr())
	}
	server.Post(t, "/v1/messages", harness.Draft("too early")).Want(t, http.StatusServiceUnavailable)
}

// wantMigrated checks that the server becomes ready with the fixtures and their n copies.
func wantMigrated(t *testing.T, server *harness.Server, store harness.Store, n int) {
	t.Helper()
	awaitLong(t, server.Process, "the migration to end", func() bool { return server.Probe("/readyz", http.StatusOK) == nil })
	server.AwaitLog("migration finished")
	for _, i := range []int{1, n / 2, n - 1, n} {
		m := server.Message(t, fmt.Sprintf(copyID, i))
		if m.Subject != m.Status || m.Text != "This message was "+m.Status+"." || len(m.History) == 0 {
			t.Errorf("copy %d reads as %+v", i, m)
		}
	}
	if got := server.Metric(t, `mensajero_messages{status="sent"}`); int(got) != n-n/10+1 {
		t.Errorf("%v messages are sent, want %d", got, n-n/10+1)
	}
	if said := command(t, "check", store).Stdout; strings.Contains(said, "migration") {
		t.Errorf("the check still expects a migration: %s", said)
	}
}
