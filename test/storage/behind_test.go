package storage_test

import (
	"strings"
	"testing"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/store/storetest"
	"github.com/mensajero/mensajero/test/harness"
)

func TestMongoDBBesideUnfinishedSQLiteMailIsWarnedOf(t *testing.T) {
	t.Parallel()
	const warning = "holds a SQLite store with unfinished messages (2)"
	both := harness.MongoDB(t, harness.MongoURI(t))
	folder := harness.Store{DataDir: both.DataDir}
	seed(t, folder, 1, func(int) store.Insert { return storetest.Sample(message.Sent) })
	if said := command(t, "check", both).Stdout; strings.Contains(said, "a SQLite store") {
		t.Errorf("the check warns of finished mail: %s", said)
	}
	seed(t, folder, 2, func(int) store.Insert { return storetest.Sample(message.Queued) })
	wantText(t, "the check", command(t, "check", both).Stdout, "warn ", warning, "mensajero migrate")
	harness.StartServer(t, both.Flags()...).AwaitLog(warning)
}
