package sqlite

import (
	"context"
	"database/sql"
	"time"

	"github.com/mensajero/mensajero/internal/store"
)

const (
	selectOrphans = selectRecords + `WHERE status = 'sending' AND ` + lapsed
	selectExpired = selectRecords + `WHERE waiting AND expires_at <= ?1 UNION ALL ` +
		selectRecords + `WHERE waiting AND age_from <= ?2 AND (expires_at IS NULL OR expires_at > ?1)`
	selectPurgeable = `SELECT seq FROM messages WHERE finished_at < ? LIMIT ?`
	purgeMessages   = `DELETE FROM messages WHERE seq IN (` + selectPurgeable + `)`
)

// Orphans implements store.Store.
func (s *Store) Orphans(ctx context.Context, limit int) ([]store.Record, error) {
	return s.sweep(ctx, limit, selectOrphans, s.holder, time.Now().UnixMilli())
}

// Expired implements store.Store.
func (s *Store) Expired(ctx context.Context, now time.Time, maxAge time.Duration, limit int) ([]store.Record, error) {
	return s.sweep(ctx, limit, selectExpired, now.UnixMilli(), now.Add(-maxAge).UnixMilli())
}

func (s *Store) sweep(ctx context.Context, limit int, query string, args ...any) (found []store.Record, err error) {
	err = s.read(ctx, func(db querier) error {
		return eachWhole(ctx, db, query, args, func(r store.Record) error {
			if len(found) >= limit {
				return errEnough
			}
			found = append(found, r)
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	return found, nil
}

// Purge implements store.Store. Content is written with its message, so none is ever ownerless.
// Being the call that tidies up, it also clears the log of messages that were deleted by hand.
func (s *Store) Purge(ctx context.Context, finishedBefore time.Time, limit int) (purged int, err error) {
	before := finishedBefore.UnixMilli()
	needed := false
	err = s.read(ctx, func(db querier) error {
		return each(ctx, db, selectPurgeable, []any{before, 1}, func(*sql.Rows) error {
			needed = true
			return nil
		})
	})
	if needed {
		err = s.writer.transact(ctx, func() (err error) {
			purged, err = s.writer.change(ctx, purgeMessages, before, max(limit, 0))
			return err
		})
	}
	if err != nil {
		return 0, err
	}
	return purged, s.writer.scrub(ctx)
}
