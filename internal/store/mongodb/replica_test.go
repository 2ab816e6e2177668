package mongodb

import (
	"slices"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/store/storetest"
	"github.com/mensajero/mensajero/test/harness"
)

// The steps share one replica set, which is slow to start.
func TestReplicaSetFaults(t *testing.T) {
	t.Parallel()
	set := harness.StartReplicaSet(t, 3, withFailPoints...)
	uri := set.NewURI() + "&w=1&journal=false&readPreference=secondary" // all of which the store overrides
	for _, step := range []struct {
		name string
		run  func(*testing.T, fixture, *harness.ReplicaSet)
	}{
		{"no verdict rests on a minority", testMinority},
		{"watching outlasts lost history", testLostHistory},
		{"writes and watching outlast an election", testElection},
	} {
		t.Run(step.name, func(t *testing.T) { step.run(t, prepared(t, uri), set) })
	}
}

func testMinority(t *testing.T, f fixture, set *harness.ReplicaSet) {
	primary := set.Primary()
	wantDurableVerdicts(t, f, func(mode string) {
		for _, member := range set.Members {
			if member != primary {
				failPoint(t, member, "stopReplProducer", mode, bson.M{})
			}
		}
	})
}

func sendOne(f fixture) store.Update {
	f.T.Helper()
	in := storetest.Sample(message.Sending)
	f.Insert(in)
	sent := storetest.Sent(in.Record)
	f.Apply(store.Batch{Updates: []store.Update{sent}})
	return sent
}

func testLostHistory(t *testing.T, f fixture, set *harness.ReplicaSet) {
	const historyLost = 286
	listener := storetest.Listen(f.Store, f.Tester)
	failPoint(t, set.Primary(), "failCommand", bson.M{"times": 1},
		bson.M{"failCommands": bson.A{"getMore"}, "errorCode": historyLost, "appName": "mensajero"})
	listener.AwaitRecovery() // perhaps on the old stream, whose next read fails
	listener.AwaitRecovery()
	listener.Want(sendOne(f))

	harness.Must(t, f.db.messages.Drop(t.Context()))
	listener.AwaitRecovery()
	listener.Want(sendOne(f))
}

func testElection(t *testing.T, f fixture, set *harness.ReplicaSet) {
	listener := storetest.Listen(f.Store, f.Tester)
	before, held := storetest.Samples(message.Queued, 20), storetest.Sample(message.Sending)
	f.Insert(slices.Concat(before, []store.Insert{held})...)
	set.Primary().Kill()

	batch := store.Batch{Inserts: storetest.Samples(message.Queued, 20), Updates: []store.Update{storetest.Sent(held.Record)}}
	harness.Eventually(t, "a commit on the new primary", func() error {
		_, err := f.Store.Commit(t.Context(), batch)
		if err != nil {
			wantReason(t, err, false, "")
		}
		return err
	})
	f.Apply(batch)
	listener.Want(batch.Updates[0])
	storetest.WantEqual(t, "messages queued", f.Census().Counts[message.Queued], 40)
}
