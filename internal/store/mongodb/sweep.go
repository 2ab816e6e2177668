package mongodb

import (
	"context"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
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

// Orphans implements store.Store.
func (s *Store) Orphans(ctx context.Context, limit int) ([]store.Record, error) {
	return call(ctx, s, func(db *database) ([]store.Record, error) {
		found, err := orphans(db.clock.now(), limit).wholeDocuments(ctx, db.messages, withoutContent)
		return convert(found, (*messageDocument).record), err
	})
}

// Expired implements store.Store.
func (s *Store) Expired(ctx context.Context, now time.Time, maxAge time.Duration, limit int) ([]store.Record, error) {
	return call(ctx, s, func(db *database) ([]store.Record, error) {
		expired, err := pastExpiry(now, limit).wholeDocuments(ctx, db.messages, withoutContent)
		if err != nil {
			return nil, err
		}
		aged, err := pastAge(now, maxAge, limit-len(expired)).wholeDocuments(ctx, db.messages, withoutContent)
		return convert(append(expired, aged...), (*messageDocument).record), err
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
			heads, err := finished(finishedBefore, limit).heads(ctx, db.messages)
			if err != nil || len(heads) == 0 {
				return err
			}
			versions := convert(heads, func(h head) store.Version { return store.Version{ID: h.ID, Token: h.Token} })
			purged, err = db.erase(ctx, versions, heads)
			return err
		})
		return purged, err
	})
}
