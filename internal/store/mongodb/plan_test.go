package mongodb

import (
	"context"
	"slices"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/store/storetest"
	"github.com/mensajero/mensajero/test/harness"
)

func testPlans(t *testing.T, f fixture) {
	const few = 5
	now := time.Now()
	all := slices.Concat(storetest.Samples(message.Sent, 150), storetest.Samples(message.Queued, 150),
		storetest.Samples(message.Sending, few), storetest.Samples(message.Failed, 150))
	for i := range all {
		all[i].Tags = []message.Tag{{Name: "kind", Value: "receipt"}}
		all[i].IdempotencyKey, all[i].ExpiresAt = all[i].ID, now.Add(time.Hour)
	}
	common, rare := message.Tag{Name: "kind", Value: "receipt"}, message.Tag{Name: "order", Value: "7"}
	all[7].Tags, all[7].Owner, all[7].MessageID = []message.Tag{common, rare}, "rare", "<given@example.com>"
	all[7].Recipients = []message.Recipient{{Address: "rare@example.org"}}
	f.Insert(all...)
	planned := func(filter store.Filter) search {
		s, err := f.db.plan(t.Context(), &store.Query{Filter: filter, After: all[400].ID, Limit: few})
		harness.Must(t, err)
		return s
	}
	pageOf := func(statuses ...message.Status) search { return planned(store.Filter{Statuses: statuses}) }

	for name, test := range map[string]struct {
		search
		want int
	}{
		"page":               {pageOf(), few},
		"page of a status":   {pageOf(message.Sent), few},
		"page of statuses":   {pageOf(message.Sent, message.Queued, message.Failed), few},
		"page of no match":   {pageOf(message.Canceled), 0},
		"page of an address": {planned(store.Filter{Address: "rare@example.org"}), 1},
		"page of two tags":   {planned(store.Filter{Tags: []message.Tag{rare, common}}), 1},
		"page of a key":      {planned(store.Filter{Owner: new("rare")}), 1},
		"a given Message-ID": {planned(store.Filter{MessageID: all[7].MessageID}), 1},
		"our Message-ID":     {planned(store.Filter{MessageID: all[8].MessageID}), 1},
		"due":                {due(all[0].Lane(), now.Add(time.Minute), few), few},
		"none due":           {due(all[0].Lane(), now.Add(-time.Hour), few), 0},
		"another key's":      {due(message.Lane{Priority: message.Normal, Owner: "idle"}, now.Add(time.Minute), few), 0},
		"longest held":       {longestHeld(), 1},
		"orphans":            {orphans(now, 100), 0},
		"past their expiry":  {pastExpiry(now, 100), 0},
		"past their age":     {pastAge(now, time.Hour, 100), 0},
		"finished":           {finished(now.Add(-time.Hour), 100), 0},
		"to discard":         {toDiscard(100), 0},
		"keys":               {keysOf([]*newcomer{{Insert: &all[9]}, {Insert: &all[200]}}), 2},
		"ids":                {withIDs([]string{all[9].ID, all[200].ID}), 2},
	} {
		plan := f.command(bson.D{{Key: "explain", Value: test.command(f.db.messages)}, {Key: "verbosity", Value: "executionStats"}})
		stat := func(name string) int { return int(plan.Lookup("executionStats", name).AsInt64()) }
		if returned, keys, read := stat("nReturned"), stat("totalKeysExamined"), stat("totalDocsExamined"); returned != test.want || max(keys, read) > 2*few {
			t.Errorf("%s: read %d keys and %d documents to return %d, want %d", name, keys, read, returned, test.want)
		}
	}

	// The lanes are found without reading through any.
	news := storetest.Samples(message.Queued, 150)
	for i := range news {
		news[i].Owner = "news"
	}
	f.Insert(news...)
	skipping := bson.D{
		{Key: "aggregate", Value: f.db.messages.Name()}, {Key: "pipeline", Value: firstOfEachLane(message.Normal)},
		{Key: "hint", Value: byLane}, {Key: "cursor", Value: bson.M{}},
	}
	plan := f.command(bson.D{{Key: "explain", Value: skipping}, {Key: "verbosity", Value: "executionStats"}})
	if keys, ok := plan.Lookup("stages", "0", "$cursor", "executionStats", "totalKeysExamined").AsInt64OK(); !ok || keys > 2*few {
		t.Errorf("finding two lanes read %d keys: %s", keys, plan)
	}
	f.Apply(store.Batch{Deletes: convert(news, func(in store.Insert) store.Version { return in.Version() })})

	// Only waiting messages are in the indexes that are for them.
	for _, index := range []string{byDue, byLane, byAge, byExpiry} {
		entries, err := search{index: index, filter: bson.M{}, limit: len(all)}.heads(t.Context(), f.db.messages)
		harness.Must(t, err)
		storetest.WantEqual(t, "entries in "+index, len(entries), 150)
	}
}

func testSearchDeadline(t *testing.T, f fixture) {
	f.command(bson.D{{Key: "profile", Value: 2}})
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	_, err := f.Store.List(ctx, store.Query{Filter: store.Filter{Address: "nobody@example.org"}, Limit: 1})
	harness.Must(t, err)
	f.command(bson.D{{Key: "profile", Value: 0}})
	bounded := bson.M{"command.filter.$and.addresses": exists, "command.maxTimeMS": exists}
	harness.Must(t, f.db.messages.Database().Collection("system.profile").FindOne(t.Context(), bounded).Err())
}

func testTallyStaysInMemory(t *testing.T, f fixture) {
	f.Insert(storetest.Samples(message.Sent, 20)...)
	f.command(bson.D{{Key: "profile", Value: 2}})
	_, err := f.Store.Tally(t.Context(), store.Filter{}, store.Traits{Status: true, Reason: true, Owner: true, Delivery: true})
	harness.Must(t, err)
	f.command(bson.D{{Key: "profile", Value: 0}})
	inMemory := bson.M{"command.aggregate": f.db.messages.Name(), "docsExamined": 20, "usedDisk": bson.M{"$ne": true}}
	harness.Must(t, f.db.messages.Database().Collection("system.profile").FindOne(t.Context(), inMemory).Err())
}
