package mongodb

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/store/storetest"
	"github.com/mensajero/mensajero/test/harness"
)

// If this fails, stores already written can no longer be read: the change needs a new format.
func TestDocumentsAreInFormat1(t *testing.T) {
	written, err := bson.MarshalExtJSON(storedMessage(new(storetest.Complete()), time.Time{}), false, false)
	harness.Must(t, err)
	golden, err := os.ReadFile("testdata/complete.json")
	harness.Must(t, err)
	var got, want map[string]any
	harness.Must(t, json.Unmarshal(written, &got))
	harness.Must(t, json.Unmarshal(golden, &want))
	want["given_message_id"] = want["message_id"] // Format 2 adds this, and format 1 ignores it.
	storetest.WantEqual(t, "the document", got, want)
}

func TestDocuments(t *testing.T) {
	t.Parallel()
	uri := harness.MongoURI(t)
	backend := reusing(t, uri)
	for name, test := range map[string]func(*testing.T, fixture){
		"a refused document spares its neighbours": testRefusedDocuments,
		"outcomes go as one statement":             testTogether,
		"a lost race spreads the claims":           testStretches,
		"a damaged message holds up no other":      testDamage,
		"an update outlasts a prompt claim":        testAppliedThenClaimed,
		"ownerless content is swept":               testOwnerless,
		"content leaves with its message":          testContentLeaves,
		"a large store derives one count":          testDerivedCount,
		"queries read only what they return":       testPlans,
		"the server hears a search's deadline":     testSearchDeadline,
		"a tally stays in memory":                  testTallyStaysInMemory,
		"leases are on the database's clock":       testLeaseClock,
	} {
		t.Run(name, func(t *testing.T) {
			backend.Empty(t)
			test(t, prepared(t, uri))
		})
	}
}

func (f fixture) command(command bson.D) bson.Raw {
	f.T.Helper()
	reply, err := f.db.messages.Database().RunCommand(f.T.Context(), command).Raw()
	f.Must(err)
	return reply
}

func (f fixture) set(id string, fields bson.M) {
	f.T.Helper()
	_, err := f.db.messages.UpdateByID(f.T.Context(), id, bson.M{"$set": fields})
	f.Must(err)
}

func testRefusedDocuments(t *testing.T, f fixture) {
	held := storetest.Samples(message.Sending, 4+minTogether)
	f.Insert(held...)
	validate := func(rule bson.M) {
		f.command(bson.D{{Key: "collMod", Value: "messages"}, {Key: "validator", Value: rule}})
	}
	validate(bson.M{"attempts": bson.M{"$lt": 99}})
	defer validate(bson.M{})

	// In each list: one too large to send, a good one, one that the server refuses, and another good one.
	huge := []message.Entry{{Detail: strings.Repeat("x", maxDocument)}}
	batch := store.Batch{Inserts: storetest.Samples(message.Queued, 4)}
	for _, in := range held {
		batch.Updates = append(batch.Updates, storetest.Sent(in.Record))
	}
	batch.Inserts[0].History, batch.Inserts[2].Attempts = huge, 99
	batch.Updates[0].Progress.History, batch.Updates[2].Progress.Attempts = huge, 99
	receipt := f.Commit(batch)
	for i, bad := range []bool{true, false, true, false} {
		if (receipt.Inserts[i].Err != nil) != bad || (receipt.Updates[i] != nil) != bad {
			t.Errorf("item %d: the insert gave %v and the update %v", i, receipt.Inserts[i].Err, receipt.Updates[i])
		}
	}
	counts := f.Census().Counts
	storetest.WantEqual(t, "queued and sent", []int64{counts[message.Queued], counts[message.Sent]}, []int64{2, 2 + minTogether})
}

// The conformance suite cannot see this way fail, because the slower one then takes over.
func testTogether(t *testing.T, f fixture) {
	held := storetest.Samples(message.Sending, minTogether)
	f.Insert(held...)
	changes := convert(held, func(in store.Insert) change {
		update := storetest.Sent(in.Record)
		set, err := f.db.marshalChange(&update)
		harness.Must(t, err)
		return change{Update: &update, set: set}
	})
	storetest.WantEqual(t, "all applied", f.db.updateTogether(t.Context(), changes), true)
	storetest.WantEqual(t, "all applied a second time", f.db.updateTogether(t.Context(), changes), false)
}

func testStretches(t *testing.T, f fixture) {
	backlog := storetest.Samples(message.Queued, 7)
	for i := range backlog {
		backlog[i].DueAt = time.Now().Add(time.Duration(i-10) * time.Minute)
	}
	f.Insert(backlog...)
	for stretch, first := range []int{0, 2, 4, 2, 4, 4, 2, 2} {
		heads, err := f.db.inStretch(t.Context(), due(backlog[0].Lane(), time.Now(), 2), stretch)
		harness.Must(t, err)
		storetest.WantEqual(t, "a stretch's messages", convert(heads, func(h head) string { return h.ID }), []string{backlog[first].ID, backlog[first+1].ID})
	}

	stretchesUsed := func() int {
		used := map[int]bool{}
		for range 1000 {
			used[f.db.stretch()] = true
		}
		return len(used)
	}
	won := f.Claim(1)
	storetest.WantEqual(t, "stretches used after a win", stretchesUsed(), 1)
	_, err := f.db.take(t.Context(), storetest.Due(1), []string{won[0].ID})
	harness.Must(t, err)
	storetest.WantEqual(t, "stretches used after a loss", stretchesUsed(), stretches)
	f.db.raceLostAt.Store(new(time.Now().Add(-spreadFor)))
	storetest.WantEqual(t, "stretches used later", stretchesUsed(), 1)
}

func testDamage(t *testing.T, f fixture) {
	mistyped, hollow, whole := storetest.Sample(message.Queued), storetest.Large(message.Queued, 600_000), storetest.Sample(message.Queued)
	f.Insert(mistyped, hollow, whole)
	f.set(mistyped.ID, bson.M{"subject": 7})
	_, err := f.db.chunks.DeleteOne(t.Context(), bson.M{})
	harness.Must(t, err)

	if claimed := f.Claim(2); len(claimed) != 1 || claimed[0].ID != whole.ID {
		t.Errorf("claimed %d messages, want only the whole one", len(claimed))
	}
	_, getErr := f.Store.Get(t.Context(), mistyped.ID)
	_, contentErr := f.Store.Content(t.Context(), hollow.ID)
	for _, err := range []error{getErr, contentErr} {
		wantReason(t, err, true, "is damaged")
	}
	f.set(mistyped.ID, bson.M{"token": "?", "size": "?"})
	f.WantDamaged(mistyped.ID, hollow.ID, whole.ID)
}

// Another node may claim a message between the update that made it due and the read that explains
// a neighbour's miss. Repeating the update after a claim shows that read the same state.
func testAppliedThenClaimed(_ *testing.T, f fixture) {
	in := storetest.Sample(message.Failed)
	f.Insert(in)
	in.Retry(message.NewStamp("a", in.CreatedAt))
	retry := store.Batch{Updates: []store.Update{{Version: in.Version(), Next: store.NewToken(), Progress: in.Progress}}}
	f.Apply(retry)
	claimed := f.Claim(1)[0]
	f.Apply(retry)
	f.WantStored(claimed)
}

func testDerivedCount(t *testing.T, f fixture) {
	want := store.NewCensus().Counts
	for _, step := range []struct {
		status message.Status
		n      int
	}{{message.Failed, 4}, {message.Sent, 4}, {message.Queued, 7}, {message.Sent, 5}} {
		f.Insert(storetest.Samples(step.status, step.n)...)
		want[step.status] += int64(step.n)
		got, err := f.db.counts(t.Context(), 6, 5)
		harness.Must(t, err)
		storetest.WantEqual(t, "the counts", got, want)
	}
}
