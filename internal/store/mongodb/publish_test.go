package mongodb

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/store/storetest"
	"github.com/mensajero/mensajero/test/harness"
)

func TestSpansAreASet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var set spans
		var want [40]bool
		for range random.IntN(8) {
			from, to := random.IntN(len(want)), random.IntN(len(want))
			set = set.with(span{firstMark.numbered(uint32(from)), firstMark.numbered(uint32(to))})
			for n := from; n < to; n++ {
				want[n] = true
			}
		}
		set = parseSpans(set.bytes())
		for n, in := range want {
			if m := firstMark.numbered(uint32(n)); set.has(m) != in || set.gaps().has(m) == in {
				t.Fatalf("%q is wrong about %d", set, n)
			}
		}
		if all := set.with(set.gaps()...); len(all) != 1 || all[0] != (span{firstMark, lastMark}) {
			t.Fatalf("%q and its gaps make %q", set, all)
		}
	}
}

func TestASeriesIsForgottenOnlyLongAfterItsLastWrite(t *testing.T) {
	var m marker
	began := time.Now()
	m.begin(100, began)
	last, taken := m.take(1, began.Add(seriesLife))
	if _, late := m.take(1, began.Add(seriesLife+time.Second)); !taken || late {
		t.Fatal("the series was not used for exactly its life")
	}
	closed := func(latest store.Position, after time.Duration) bool {
		return spans{}.with(m.observe(latest, nil, began.Add(after))).has(last.first)
	}
	if closed(100, 0) || closed(100, time.Hour) || closed(101, 2*time.Hour) || closed(102, 2*time.Hour+seriesLife+writeTimeout) {
		t.Error("the series was closed while a write might land")
	}
	if !closed(102, 2*time.Hour+seriesMemory) {
		t.Error("the series was never closed")
	}
	if closed(100, 3*time.Hour) {
		t.Error("what was seen before a restore was held against the feed after it")
	}
}

// runPublishing tests what the conformance suite cannot reach. It is given an empty database each time.
func runPublishing(t *testing.T, empty func(*testing.T) fixture) {
	t.Run("a write that lands late is published", func(t *testing.T) { testLateWrite(t, empty(t)) })
	t.Run("a failed write leaves no gap once it has been repeated", func(t *testing.T) { testRepeatedWrites(t, empty(t)) })
	t.Run("gaps are closed, and searched through the index", func(t *testing.T) { testGaps(t, empty(t)) })
	t.Run("a message sheds its published events", func(t *testing.T) { testShedding(t, empty(t)) })
	t.Run("a publisher that slept adds nothing", func(t *testing.T) { testSleepingPublisher(t, empty(t)) })
}

func testLateWrite(t *testing.T, f fixture) {
	for _, result := range []error{nil, errors.New("no answer")} {
		start := f.Publish()
		in := storetest.Sample(message.Queued)
		f.Insert(in)
		late := storetest.Changed(in.Record, (*message.Message).Cancel)
		set, err := f.db.marshalChange(&late)
		harness.Must(t, err)
		changes := []change{{Update: &late, verdict: new(error), set: set}}
		var others []store.Update
		overtake := func() {
			for range 3 {
				others = append(others, f.Cancel(5)...)
				f.WantFeed(start, others...)
			}
		}

		// The write is overtaken while its node waits for it, or after the node has given it up.
		_ = f.db.withMarks(t.Context(), changes, func() error {
			if overtake(); result == nil {
				harness.Must(t, f.db.updateEach(t.Context(), changes))
			}
			return result
		})
		if result != nil {
			overtake()
			harness.Must(t, f.db.resolveDoubts(t.Context(), time.Now().Add(doubtLife)))
			overtake()
			harness.Must(t, f.db.updateEach(t.Context(), changes))
		}
		f.WantFeed(start, append(others, late)...)
	}
}

func testRepeatedWrites(t *testing.T, f fixture) {
	var updates []store.Update
	for i := range 10 {
		in := storetest.Sample(message.Queued)
		f.Insert(in)
		updates = append(updates, storetest.Changed(in.Record, (*message.Message).Cancel))
		set, err := f.db.marshalChange(&updates[i])
		harness.Must(t, err)
		changes := []change{{Update: &updates[i], verdict: new(error), set: set}}
		_ = f.db.withMarks(t.Context(), changes, func() error {
			if landed := i%2 == 0; landed {
				harness.Must(t, f.db.updateEach(t.Context(), changes))
			}
			return errors.New("no answer")
		})
		f.Apply(store.Batch{Updates: updates[i:]})
		f.Publish()
	}
	harness.Must(t, f.db.resolveDoubts(t.Context(), time.Now().Add(doubtLife)))
	for range 2 {
		updates = append(updates, f.Cancel(1)...)
		f.WantFeed(0, updates...)
	}
	page, err := f.db.latestPage(t.Context())
	harness.Must(t, err)
	storetest.WantEqual(t, "spans", len(parseSpans(page.Published)), 1)
}

func TestASeriesEndsWhenTooManyOfItsWritesAreInDoubt(t *testing.T) {
	var m marker
	now := time.Now()
	m.begin(100, now)
	failures := 0
	for b, taken := m.take(1, now); taken && failures <= 2*maxDoubts; b, taken = m.take(1, now) {
		m.postpone(doubt{block: b, failedAt: now})
		failures++
	}
	storetest.WantEqual(t, "failures in one series", failures, maxDoubts+1)
}

func testGaps(t *testing.T, f fixture) {
	inserts := storetest.Samples(message.Queued, 600)
	f.Insert(inserts...)
	var updates []store.Update
	for i, in := range inserts {
		in.Token += store.Token(i % 2) // Every other update is stale, and leaves a gap.
		updates = append(updates, storetest.Changed(in.Record, (*message.Message).Cancel))
	}
	f.Commit(store.Batch{Updates: updates})
	search := func(wantSpans int) {
		t.Helper()
		f.Publish()
		page, err := f.db.latestPage(t.Context())
		harness.Must(t, err)
		published := parseSpans(page.Published)
		storetest.WantEqual(t, "spans", len(published), wantSpans)
		plan := f.command(bson.D{{Key: "explain", Value: unpublished(published).command(f.db.messages)}, {Key: "verbosity", Value: "executionStats"}})
		stat := func(name string) int { return int(plan.Lookup("executionStats", name).AsInt64()) }
		if keys, read := stat("totalKeysExamined"), stat("totalDocsExamined"); keys > 2*wantSpans+2 || read > 0 {
			t.Errorf("finding nothing among %d spans read %d keys and %d documents", wantSpans, keys, read)
		}
		if scans := strings.Count(plan.Lookup("queryPlanner", "winningPlan").String(), "IXSCAN"); scans < 1 || scans > 3 {
			t.Errorf("the search among %d spans has %d index scans, want up to 3", wantSpans, scans)
		}
	}
	search(300)
	f.Cancel(1)
	search(301)
	f.Cancel(1)
	search(1)
}

func testShedding(t *testing.T, f fixture) {
	in := storetest.Sample(message.Queued)
	f.Insert(in)
	var updates []store.Update
	for i := range maxKeptChanges + 3 {
		updates = append(updates, storetest.Changed(f.Get(in.ID), storetest.Defer))
		f.Apply(store.Batch{Updates: updates[i:]})
		f.Publish()
	}
	var document struct{ Changes []markedDocument }
	harness.Must(t, f.db.messages.FindOne(t.Context(), bson.M{}).Decode(&document))
	storetest.WantEqual(t, "events in the document", len(document.Changes), 3)
	f.WantFeed(0, updates...)
}

func testSleepingPublisher(t *testing.T, f fixture) {
	wake := func(read pageDocument) {
		_, _, err := f.db.publish(t.Context(), read)
		harness.Must(t, err)
	}
	all := f.Cancel(2)
	f.Publish()
	wake(pageDocument{})
	f.WantFeed(0, all...)

	// Even once the page that fenced it has been trimmed.
	f.Cancel(2)
	start := f.Publish()
	_, err := f.Store.TrimFeed(t.Context(), time.Now().Add(time.Hour))
	harness.Must(t, err)
	later := f.Cancel(2)
	wake(pageDocument{})
	f.WantFeed(start, later...)
}

func TestAFilterSelectsExactlyTheMarksOfItsSpans(t *testing.T) {
	t.Parallel()
	const count = 400
	messages, first := prepared(t, harness.MongoURI(t)).db.messages, newMark(7, 7)
	var documents []bson.M
	for n := range uint32(count) {
		documents = append(documents, bson.M{"_id": n, "changes": []bson.M{{"mark": []byte(first.numbered(n))}}})
	}
	_, err := messages.InsertMany(t.Context(), documents)
	harness.Must(t, err)

	random := rand.New(rand.NewPCG(1, 1))
	for range 20 {
		var set spans
		for range 8 {
			from := random.Uint32N(count)
			set = set.with(span{first.numbered(from), first.numbered(from + 1 + random.Uint32N(2*narrowSpan))})
		}
		for _, set := range []spans{set, set.gaps()} {
			var got, want []uint32
			harness.Must(t, messages.Distinct(t.Context(), "_id", set.filter()).Decode(&got))
			for n := range uint32(count) {
				if set.has(first.numbered(n)) {
					want = append(want, n)
				}
			}
			slices.Sort(got)
			storetest.WantEqual(t, "the marks selected", got, want)
		}
	}
}
