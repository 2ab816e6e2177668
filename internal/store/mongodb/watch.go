package mongodb

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
)

const (
	// The server answers an idle stream every idleAnswer; one that is silent for silenceLimit is left.
	idleAnswer   = time.Second
	silenceLimit = 10 * time.Second
	reopenPause  = 250 * time.Millisecond
	// outageLimit is well beyond an election.
	outageLimit = time.Minute
)

// eventsOnly keeps the updates that carry an event, and of them only that. MongoDB may log an
// update as the replacement of the document.
var eventsOnly = []bson.M{
	{"$match": bson.M{"$or": []bson.M{
		{"operationType": "update", "updateDescription.updatedFields.event": exists},
		{"operationType": "replace", "fullDocument.event": exists},
	}}},
	{"$project": bson.M{
		"message": "$documentKey._id",
		"event":   bson.M{"$ifNull": bson.A{"$updateDescription.updatedFields.event", "$fullDocument.event"}},
	}},
}

// Watch implements store.Store.
func (s *Store) Watch(ctx context.Context, opened func(), heard func(message.Event)) error {
	db, err := s.prepare(ctx)
	if err != nil {
		return failure(ctx, err)
	}
	if db.server.standalone() {
		return store.ErrNoWatch
	}
	w := watcher{db: db, opened: sync.OnceFunc(opened), heard: heard, answeredAt: time.Now()}
	return w.run(ctx)
}

// watcher follows the change stream across its reopenings.
type watcher struct {
	db     *database
	opened func()
	heard  func(message.Event)
	// place is the resume token, or nil for "from now on".
	place      bson.Raw
	answeredAt time.Time
}

func (w *watcher) run(ctx context.Context) error {
	for {
		err := failure(ctx, w.follow(ctx))
		f, failed := errors.AsType[*store.Failure](err)
		switch {
		case !failed, f.Refused && w.place != nil:
			// The collection was dropped, or the oplog no longer reaches back to our place.
			w.place = nil
		case f.Refused, errors.Is(err, store.ErrClosed), time.Since(w.answeredAt) > outageLimit:
			return err
		}
		select {
		case <-ctx.Done():
			return store.Interrupted(ctx.Err())
		case <-time.After(reopenPause):
		}
	}
}

// follow opens the stream and reads it until it fails, or the server ends it.
func (w *watcher) follow(ctx context.Context) error {
	settings := options.ChangeStream().SetMaxAwaitTime(idleAnswer)
	if w.place != nil {
		settings.SetResumeAfter(w.place)
	}
	opening, cancel := context.WithTimeout(ctx, silenceLimit)
	defer cancel()
	stream, err := w.db.durable.Watch(opening, eventsOnly, settings)
	if err != nil {
		return err
	}
	defer func() {
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), goodbyeTimeout)
		defer cancel()
		_ = stream.Close(closing) // the server times out a cursor that is left open
	}()
	w.opened()

	for stream.Err() == nil && stream.ID() != 0 {
		w.place, w.answeredAt = stream.ResumeToken(), time.Now()
		reading, cancel := context.WithTimeout(ctx, silenceLimit)
		arrived := stream.TryNext(reading)
		cancel()
		var update struct {
			Message string `bson:"message"`
			Event   []byte `bson:"event"`
		}
		var event eventDocument
		if arrived && stream.Decode(&update) == nil && bson.Unmarshal(update.Event, &event) == nil {
			w.heard(event.event(update.Message))
		}
	}
	return stream.Err()
}
