package mongodb

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"golang.org/x/sync/errgroup"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
)

// MongoDB gives a statement one thread, which on a busy server deletes more slowly than the other threads
// insert. So a portion is written in up to shedParts statements at once, of at least minShedPart messages.
const (
	shedParts   = 4
	minShedPart = 50
)

func orphans(now time.Time, limit int) search {
	return search{index: byStatus, filter: bson.M{"status": message.Sending, "claim.until": lapsedAt(now)}, limit: limit}
}

func pastExpiry(now time.Time, limit int) search {
	return search{index: byExpiry, filter: bson.M{"waiting": true, "expires_at": bson.M{"$lte": now}}, limit: limit}
}

// pastAge leaves out what pastExpiry finds.
func pastAge(now time.Time, maxAge time.Duration, limit int) search {
	return search{index: byAge, limit: limit, filter: bson.M{
		"waiting": true, "age_from": bson.M{"$lte": now.Add(-maxAge)}, "expires_at": bson.M{"$not": bson.M{"$lte": now}},
	}}
}

func finished(before time.Time, limit int) search {
	return search{index: byFinish, filter: bson.M{"finished_at": bson.M{"$lt": before}}, limit: limit}
}

// fromOwnEnd sorts a search by the time in its index, from the end at which this node sweeps.
func (db *database) fromOwnEnd(s search, field string) search {
	if db.sweepsNewestFirst.Load() {
		s.sort = bson.D{{Key: field, Value: -1}}
	}
	return s
}

func (db *database) lostWrite() { db.sweepsNewestFirst.Store(rand.IntN(2) == 0) }

// Orphans implements store.Store.
func (s *Store) Orphans(ctx context.Context, limit int) ([]store.Record, error) {
	return call(ctx, s, func(db *database) ([]store.Record, error) {
		return db.sweep(ctx, orphans(db.clock.now(), limit), &store.Portion{Limit: limit})
	})
}

// Expired implements store.Store.
func (s *Store) Expired(ctx context.Context, now time.Time, maxAge time.Duration, limit int) ([]store.Record, error) {
	return call(ctx, s, func(db *database) ([]store.Record, error) {
		portion := &store.Portion{Limit: limit}
		expired, err := db.sweep(ctx, db.fromOwnEnd(pastExpiry(now, limit), "expires_at"), portion)
		if err != nil {
			return nil, err
		}
		aged, err := db.sweep(ctx, db.fromOwnEnd(pastAge(now, maxAge, limit), "age_from"), portion)
		return append(expired, aged...), err
	})
}

// Purge implements store.Store.
func (s *Store) Purge(ctx context.Context, finishedBefore time.Time, limit int) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return call(ctx, s, func(db *database) (purged int, err error) {
		err = db.inSession(ctx, func(ctx context.Context) error {
			if err := db.settleDue(ctx); err != nil {
				return err
			}
			purged, err = db.shed(ctx, db.fromOwnEnd(finished(finishedBefore, limit), "finished_at"), db.deleteAll)
			return cmp.Or(err, db.forgetDeleted(ctx))
		})
		return purged, err
	})
}

// deleteAll uses one statement, whose deletes MongoDB groups.
func (db *database) deleteAll(ctx context.Context, which bson.M) (int64, error) {
	unpublished, err := db.awaitPublished(ctx, which)
	if err != nil {
		return 0, err
	}
	result, err := db.messages.DeleteMany(ctx, bson.M{"$and": bson.A{which}, "$nor": bson.A{unpublished}}, options.DeleteMany().SetHint(byID))
	if err != nil {
		return 0, err
	}
	return result.DeletedCount, nil
}

// shed applies a write that frees content to a portion of what the search finds, and counts the
// messages. The write's filter repeats the search's, which spares any that have changed since.
func (db *database) shed(ctx context.Context, s search, write func(ctx context.Context, which bson.M) (int64, error)) (int, error) {
	var heads []head
	portion := store.Portion{Limit: s.limit}
	err := s.each(ctx, db.messages, onlyHead, func(cursor *mongo.Cursor) error {
		h := headOf(cursor.Current)
		if heads = append(heads, h); h.Erased {
			h.Size = 0
		}
		if portion.Add(h.Size); portion.Full() {
			return errEnough
		}
		return nil
	})
	if err != nil || len(heads) == 0 {
		return 0, err
	}
	var count atomic.Int64
	var writes errgroup.Group
	for part := range slices.Chunk(heads, max(minShedPart, (len(heads)+shedParts-1)/shedParts)) {
		which := maps.Clone(s.filter)
		which["_id"] = bson.M{"$in": convert(part, func(h head) string { return h.ID })}
		writes.Go(func() error {
			return db.inSession(ctx, func(ctx context.Context) error {
				return db.releasingChunks(ctx, part, func() error {
					written, err := write(ctx, which)
					count.Add(written)
					return err
				})
			})
		})
	}
	if err = writes.Wait(); int(count.Load()) < len(heads) {
		db.lostWrite()
	}
	return int(count.Load()), err
}
