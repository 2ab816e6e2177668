package mongodb

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/mensajero/mensajero/internal/store"
)

const (
	// A page holds the events of at most pageMessages, and closes once it has pageBytes.
	pageMessages = 500
	pageBytes    = 2 << 20
	// maxKeptChanges is how many events a message gathers before the published ones are taken out.
	// That is a further write, so it is kept for the few messages that are deferred again and again.
	maxKeptChanges = 32
	// replicationPause is the wait for an event that the primary has and a majority does not have yet.
	replicationPause = 5 * time.Millisecond
)

// withMarks gives the changes' events their marks, and runs the write.
func (db *database) withMarks(ctx context.Context, changes []change, write func() error) error {
	count := 0
	for _, c := range changes {
		count += len(c.Feed)
	}
	if count == 0 {
		return write()
	}
	marks, taken := db.marker.take(count, time.Now())
	for ; !taken; marks, taken = db.marker.take(count, time.Now()) {
		asked := time.Now()
		latest, err := db.latestPage(ctx)
		if err != nil {
			return err
		}
		db.marker.begin(latest.Last, asked)
	}
	answered := false
	defer func() {
		if answered {
			db.marker.finish(marks, true)
		} else {
			db.marker.postpone(doubt{marks, convert(changes, func(c change) store.Version { return c.Version }), time.Now()})
		}
	}()

	n := marks.first.number()
	for i := range changes {
		c := &changes[i]
		for j := range c.Feed {
			event := encoded(storedFeedEvent(&c.Feed[j]), usualEvent)
			c.marked = append(c.marked, markedDocument{Mark: []byte(marks.first.numbered(n)), Settled: int64(marks.settled), Event: event})
			n++
		}
	}
	err := write()
	answered = err == nil
	return err
}

// resolveDoubts finishes the writes that failed a while ago.
func (db *database) resolveDoubts(ctx context.Context, now time.Time) error {
	for d, found := db.marker.ripeDoubt(now); found; d, found = db.marker.ripeDoubt(now) {
		past, err := db.allPast(ctx, d.versions)
		if db.marker.finish(d.block, past); err != nil {
			return err
		}
	}
	return nil
}

// allPast reports whether no message can have one of the versions again. In a session, the durable read sees
// all that the first one saw, so a version that is yet to be replicated is not taken for a past one.
func (db *database) allPast(ctx context.Context, versions []store.Version) (bool, error) {
	for _, in := range []*mongo.Collection{db.messages, db.durable} {
		heads, err := headsByID(ctx, in, convert(versions, idOf))
		if err != nil || slices.ContainsFunc(versions, func(v store.Version) bool { return heads[v.ID].Token == v.Token }) {
			return false, err
		}
	}
	return true, nil
}

// latestPage returns the latest page without its events. It is zero while the feed is empty.
func (db *database) latestPage(ctx context.Context) (page pageDocument, err error) {
	latest := options.FindOne().SetSort(bson.M{"_id": -1}).SetProjection(bson.M{"events": 0})
	if err = db.feed.FindOne(ctx, bson.M{}, latest).Decode(&page); errors.Is(err, mongo.ErrNoDocuments) {
		err = nil
	}
	return page, err
}

// Publish implements store.Feed.
func (s *Store) Publish(ctx context.Context) (latest store.Position, more bool, err error) {
	_, err = call(ctx, s, func(db *database) (struct{}, error) {
		return struct{}{}, db.inSession(ctx, func(ctx context.Context) error {
			page, err := db.latestPage(ctx)
			if err == nil {
				err = db.resolveDoubts(ctx, time.Now())
			}
			if err == nil {
				latest, more, err = db.publish(ctx, page)
			}
			return err
		})
	})
	return latest, more, err
}

// publish tries to add the page that follows previous, which was read in the same session. So the
// search sees all that the author of that page knew to have landed, even across an election.
func (db *database) publish(ctx context.Context, previous pageDocument) (latest store.Position, more bool, err error) {
	process := db.process.Load()
	draft := pageDraft{published: parseSpans(previous.Published)}
	settled := parseSpans(previous.Settled).with(db.marker.observe(previous.Last, draft.published, time.Now()))
	if err := unpublished(draft.published).each(ctx, db.durable, bson.M{"changes": 1}, draft.add); err != nil {
		return 0, false, err
	}
	if len(draft.events) == 0 {
		return previous.Last, false, nil
	}
	if durable, err := db.madeDurable(ctx, process); err != nil || !durable {
		return previous.Last, true, err
	}

	published := draft.published.with(draft.marks...)
	if more = draft.full || draft.messages == pageMessages; !more {
		published, settled = published.with(settled...), nil
	}
	page := pageDocument{
		After: previous.Last, Last: previous.Last.Advance(db.clock.now(), len(draft.events)), Events: draft.inOrder(),
		Published: published.bytes(), Settled: settled.with(draft.settled...).bytes(),
	}
	if _, err := db.feed.InsertOne(ctx, page); mongo.IsDuplicateKeyError(err) {
		return previous.Last, true, nil // A rival was first.
	} else if err != nil {
		return 0, false, err
	}
	if len(draft.tidy) > 0 {
		_, err = db.messages.BulkWrite(ctx, draft.tidy, unordered)
	}
	return page.Last, more, err
}

func unpublished(published spans) search {
	return search{index: byMark, filter: published.gaps().filter(), limit: pageMessages}
}

// madeDurable reports whether all that was read since db.process was known to be process is on disk.
// A majority read on a replica set always is. A standalone server also shows writes that are not in
// its journal yet, so it is made to sync, and must not have restarted in between.
func (db *database) madeDurable(ctx context.Context, process *bson.ObjectID) (bool, error) {
	if !db.server.standalone() {
		return true, nil
	}
	if _, err := db.feed.DeleteOne(ctx, bson.M{"_id": -1}); err != nil { // No page has this id.
		return false, err
	}
	server, err := greet(ctx, db.client)
	if err != nil {
		return false, err
	}
	db.process.Store(&server.Topology.Process)
	return process != nil && *process == server.Topology.Process, nil
}

// awaitPublished must come before messages are deleted. It returns once those that a filter on ids
// selects hold no event that the feed lacks. Its result selects any that have gained one since.
func (db *database) awaitPublished(ctx context.Context, which bson.M) (unpublished bson.M, err error) {
	for {
		process := db.process.Load()
		page, err := db.latestPage(ctx)
		if err != nil {
			return nil, err
		}
		unpublished = parseSpans(page.Published).gaps().filter()
		waiting, err := search{index: byID, filter: bson.M{"$and": bson.A{which, unpublished}}, limit: 1}.heads(ctx, db.messages)
		if err != nil {
			return nil, err
		}
		if len(waiting) == 0 {
			if durable, err := db.madeDurable(ctx, process); err != nil || durable {
				return unpublished, err
			}
			continue
		}
		latest, more, err := db.publish(ctx, page)
		if err != nil {
			return nil, err
		}
		if latest == page.Last && !more {
			time.Sleep(replicationPause)
		}
	}
}

// pageDraft gathers the events for one page.
type pageDraft struct {
	// published is the cursor of the page before.
	published spans

	events          []draftEvent
	marks, settled  []span
	messages, bytes int
	full            bool
	// tidy takes published events out of the messages that have too many.
	tidy []mongo.WriteModel
}

type draftEvent struct {
	raw bson.Raw
	// at never goes back within one message, whatever the nodes' clocks say.
	at int64
}

// add takes all of a message's unpublished events, whichever of them it was found by. That keeps them
// in order. It reads in place, so that nothing in a damaged document can stop the feed.
func (d *pageDraft) add(cursor *mongo.Cursor) error {
	d.messages++
	array, _ := cursor.Current.Lookup("changes").ArrayOK()
	changes, _ := array.Values()
	var old [][]byte
	var latest int64
	for _, value := range changes {
		change, _ := value.DocumentOK()
		_, stored, _ := change.Lookup("mark").BinaryOK()
		event, whole := change.Lookup("event").DocumentOK()
		m := mark(stored)
		switch {
		case len(m) != markSize || !whole:
		case d.published.has(m):
			old = append(old, []byte(m))
		case d.bytes >= pageBytes:
			d.full = true
		default:
			at, _ := event.Lookup("at").DateTimeOK()
			settled, _ := change.Lookup("settled").AsInt64OK()
			latest, d.bytes = max(latest, at), d.bytes+len(event)
			d.events = append(d.events, draftEvent{raw: slices.Clone(event), at: latest})
			d.marks = append(d.marks, span{m, m.numbered(m.number() + 1)})
			d.settled = append(d.settled, span{m.numbered(0), m.numbered(uint32(settled))})
		}
	}
	if id, ok := cursor.Current.Lookup("_id").StringValueOK(); ok && len(old) >= maxKeptChanges {
		pull := bson.M{"$pull": bson.M{"changes": bson.M{"mark": bson.M{"$in": old}}}}
		d.tidy = append(d.tidy, mongo.NewUpdateOneModel().SetFilter(bson.M{"_id": id}).SetUpdate(pull))
	}
	return nil
}

func (d *pageDraft) inOrder() []bson.Raw {
	slices.SortStableFunc(d.events, func(a, b draftEvent) int { return int(a.at - b.at) })
	return convert(d.events, func(e draftEvent) bson.Raw { return e.raw })
}
