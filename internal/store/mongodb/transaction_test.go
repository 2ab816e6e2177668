package mongodb

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/store/storetest"
	"github.com/mensajero/mensajero/test/harness"
)

// member is a replica set of one, with a node that has recorded its sessions.
type member struct {
	fixture
	mongod *harness.Mongod
	uri    string
}

// The steps share one replica set, which never ends a transaction by itself.
func TestTransactions(t *testing.T) {
	t.Parallel()
	set := harness.StartReplicaSet(t, 1, slices.Concat(withFailPoints, []string{"--setParameter", "transactionLifetimeLimitSeconds=3600"})...)
	uri := set.NewURI()
	backend := reusing(t, uri)
	for name, test := range map[string]func(*testing.T, member){
		"claims and outcomes use one each":            testTransactionsAreUsed,
		"any failure falls back":                      testFallingBack,
		"a renewal uses one":                          testRenewalInTransaction,
		"renewals and outcomes take turns":            testTurns,
		"a stale update spares its neighbours":        testStaleInTransaction,
		"a silent node's transaction is ended":        testSilentSessions,
		"a node ends what it could not abort":         testDoubtfulSessions,
		"none is used that others could not end":      testObstacles,
		"none is used beside the previous release":    testNoneBeforeTheUpgrade,
		"a migration does not wait for a dead node's": testMigrationEndsSessions,
	} {
		t.Run(name, func(t *testing.T) {
			backend.Empty(t)
			m := member{fixture: prepared(t, uri), mongod: set.Members[0], uri: uri}
			awaitHealth(t, m.Store)
			test(t, m)
		})
	}
}

func (m member) transactions(counter string) int64 {
	status, err := m.mongod.Admin(bson.D{{Key: "serverStatus", Value: 1}})
	m.Must(err)
	return status.Lookup("transactions", counter).AsInt64()
}

// fail has the server fail commands, for the rest of the test or until the result is called.
func (m member) fail(t *testing.T, how bson.M, commands ...string) (stop func()) {
	data := maps.Clone(how)
	data["failCommands"] = commands
	failPoint(t, m.mongod, "failCommand", "alwaysOn", data)
	stop = func() { failPoint(t, m.mongod, "failCommand", "off", bson.M{}) }
	t.Cleanup(stop)
	return stop
}

// sendBatch claims new messages and cancels them, each in one write, and counts the transactions.
func (m member) sendBatch() (committed int64) {
	m.T.Helper()
	before, start := m.transactions("totalCommitted"), m.Publish()
	m.Insert(storetest.Samples(message.Queued, 2*minTogether)...)
	updates := convert(m.Claim(99), func(r store.Record) store.Update { return storetest.Changed(r, (*message.Message).Cancel) })
	storetest.WantEqual(m.T, "messages claimed", len(updates), 2*minTogether)
	m.Apply(store.Batch{Updates: updates})
	m.WantFeed(start, updates...)
	return m.transactions("totalCommitted") - before
}

// leaveOpen writes to messages in a transaction, which waits to commit until the result is called.
func (m member) leaveOpen(t *testing.T, inserts []store.Insert) (commit func() error) {
	written, resume, result := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	go func() {
		result <- m.db.transact(context.Background(), func(ctx context.Context) error {
			ids := convert(inserts, func(in store.Insert) string { return in.ID })
			_, err := m.db.messages.UpdateMany(ctx, bson.M{"_id": bson.M{"$in": ids}}, bson.M{"$set": bson.M{"subject": "late"}})
			close(written)
			<-resume
			return err
		})
	}()
	commit = sync.OnceValue(func() error {
		close(resume)
		return <-result
	})
	t.Cleanup(func() { _ = commit() })
	select {
	case <-written:
	case err := <-result:
		result <- err
		t.Fatalf("no transaction began: %v", err)
	}
	return commit
}

// silence makes every record of sessions look so old.
func (m member) silence(age time.Duration) {
	_, err := m.db.collection(sessionsCollection).UpdateMany(m.T.Context(), bson.M{}, bson.M{"$set": bson.M{"heartbeat_at": m.db.clock.now().Add(-age)}})
	m.Must(err)
}

func testTransactionsAreUsed(t *testing.T, m member) {
	storetest.WantEqual(t, "transactions", m.sendBatch(), 2)
	m.db.sessions.recordedAt.Store(new(time.Now().Add(-sessionTrust - time.Second)))
	storetest.WantEqual(t, "transactions once the record may be forgotten", m.sendBatch(), 0)
	awaitHealth(t, m.Store)
	storetest.WantEqual(t, "transactions after a heartbeat", m.sendBatch(), 2)
}

func testFallingBack(t *testing.T, m member) {
	const internalError, unsatisfiable = 1, 100
	for name, fault := range map[string]struct {
		how       bson.M
		committed int64
	}{
		"a commit that is refused, and stays open": {bson.M{"errorCode": internalError}, 0},
		"a commit that lands, with no word of it":  {bson.M{"writeConcernError": bson.M{"code": unsatisfiable, "errmsg": "unknown"}}, 2},
	} {
		stop := m.fail(t, fault.how, "commitTransaction")
		storetest.WantEqual(t, "transactions after "+name, m.sendBatch(), fault.committed)
		stop()
	}
}

func testStaleInTransaction(t *testing.T, m member) {
	inserts := storetest.Samples(message.Queued, maxTogether+1) // So many go in two parts.
	m.Insert(inserts...)
	inserts[0].Token++
	updates := convert(inserts, func(in store.Insert) store.Update { return storetest.Changed(in.Record, (*message.Message).Cancel) })
	for i, verdict := range m.Commit(store.Batch{Updates: updates}).Updates {
		if i == 0 && !errors.Is(verdict, store.ErrStale) || i > 0 && verdict != nil {
			t.Errorf("update %d gave %v", i, verdict)
		}
	}
	m.WantFeed(0, updates[1:]...)
}

func testSilentSessions(t *testing.T, m member) {
	locked, other := storetest.Samples(message.Queued, minTogether), prepared(t, m.uri)
	m.Insert(locked...)
	commit := m.leaveOpen(t, locked)
	m.silence(-time.Hour)
	awaitHealth(t, other.Store)
	storetest.WantEqual(t, "transactions open while their node is heard", m.transactions("currentOpen"), 1)

	// A claim neither waits for the transaction, nor stops at its messages.
	behind := storetest.Samples(message.Queued, minTogether)
	for i := range behind {
		behind[i].DueAt = locked[minTogether-1].DueAt.Add(time.Millisecond)
	}
	m.Insert(behind...)
	harness.Eventually(t, "the mail behind to be claimed", func() error {
		if other.Claim(minTogether); other.Census().Counts[message.Sending] < minTogether {
			return errors.New("not yet")
		}
		return nil
	})

	m.silence(2 * sessionSilence)
	awaitHealth(t, other.Store)
	storetest.WantEqual(t, "transactions open once it is silent", m.transactions("currentOpen"), 0)
	if commit() == nil {
		t.Error("the late commit went through")
	}
	m.WantStored(locked[0].Record)

	// The node may wake, begin another and die, all before its next heartbeat.
	m.leaveOpen(t, locked)
	m.silence(2 * sessionMemory)
	awaitHealth(t, other.Store)
	storetest.WantEqual(t, "transactions open after a second silence", m.transactions("currentOpen"), 0)
	records, err := m.db.collection(sessionsCollection).CountDocuments(t.Context(), bson.M{})
	harness.Must(t, err)
	storetest.WantEqual(t, "records", records, 1)
}

func testDoubtfulSessions(t *testing.T, m member) {
	inserts := storetest.Samples(message.Queued, 1)
	m.Insert(inserts...)
	stop := m.fail(t, bson.M{"errorCode": 1}, "commitTransaction", "abortTransaction", "killSessions")
	if m.leaveOpen(t, inserts)() == nil {
		t.Fatal("the commit went through")
	}
	awaitHealth(t, m.Store)
	storetest.WantEqual(t, "transactions open", m.transactions("currentOpen"), 1)
	stop()
	awaitHealth(t, m.Store)
	storetest.WantEqual(t, "transactions open after a heartbeat", m.transactions("currentOpen"), 0)
	storetest.WantEqual(t, "idle sessions", len(m.db.sessions.idle), sessionCount)
}

func testObstacles(t *testing.T, m member) {
	want := func(committed int64, words string) {
		t.Helper()
		awaitHealth(t, m.Store)
		storetest.WantEqual(t, "transactions", m.sendBatch(), committed)
		description, err := open(t, m.uri).Check(t.Context())
		if err != nil || !strings.Contains(description, words) || strings.Contains(description, "without transactions") != (committed == 0) {
			t.Errorf("Check gave %q, %v", description, err)
		}
	}
	m.fixture = prepared(t, m.uri)
	stop := m.fail(t, bson.M{"errorCode": codeUnauthorized}, "killSessions")
	want(0, "killSessions")
	stop()
	want(2, "replica set")

	stranger := sessionsDocument{ID: bson.NewObjectID(), User: "another@mail", HeartbeatAt: m.db.clock.now()}
	_, err := m.db.collection(sessionsCollection).InsertOne(t.Context(), stranger)
	harness.Must(t, err)
	want(0, "different users")
	m.silence(2 * sessionMemory)
	want(2, "replica set")
}

func testNoneBeforeTheUpgrade(t *testing.T, m member) {
	harness.Must(t, m.db.changeSettings(t.Context(), bson.M{"$set": bson.M{"format": 1}}))
	m.fixture = prepared(t, m.uri)
	awaitHealth(t, m.Store)
	m.Insert(storetest.Samples(message.Queued, minTogether)...)
	before := m.transactions("totalStarted")
	storetest.WantEqual(t, "messages claimed", len(m.Claim(99)), minTogether)
	storetest.WantEqual(t, "transactions", m.transactions("totalStarted"), before)
}

func testMigrationEndsSessions(t *testing.T, m member) {
	inserts := storetest.Samples(message.Queued, 1)
	m.Insert(inserts...)
	m.leaveOpen(t, inserts)
	restarted := open(t, m.uri)
	restarted.IndexContentAge()
	awaitHealth(t, restarted)
}
