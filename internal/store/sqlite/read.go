package sqlite

import (
	"context"
	"database/sql"
	"strings"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
)

const (
	selectByID = selectRecords + `WHERE id = ?`
	// One statement sees one state of the store. Every row repeats the two times.
	selectCensus = `SELECT status, n,
			(SELECT min(due) FROM (
				SELECT min(due_at) AS due FROM messages WHERE waiting AND priority = 0 UNION ALL
				SELECT min(due_at) FROM messages WHERE waiting AND priority = 1 UNION ALL
				SELECT min(due_at) FROM messages WHERE waiting AND priority = 2)),
			(SELECT min(claimed_at) FROM messages WHERE status = 'sending')
		FROM counts`
)

// read runs work on the prepared database, with the pool of readers.
func (s *Store) read(ctx context.Context, work func(querier) error) error {
	if err := s.writer.prepare(ctx); err != nil {
		return err
	}
	return failure(ctx, work(s.readers))
}

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, id string) (store.Record, error) {
	var found []store.Record
	err := s.read(ctx, func(db querier) (err error) {
		found, err = records(ctx, db, selectByID, id)
		return err
	})
	switch {
	case err != nil:
		return store.Record{}, err
	case len(found) == 0:
		return store.Record{}, store.ErrNotFound
	}
	return found[0], nil
}

// List implements store.Store.
func (s *Store) List(ctx context.Context, query store.Query) (page []store.Record, err error) {
	if query.Scans() {
		select {
		case s.scans <- struct{}{}:
			defer func() { <-s.scans }()
		case <-ctx.Done():
			return nil, store.Interrupted(ctx.Err())
		}
	}
	err = s.read(ctx, func(db querier) (err error) {
		statement, args := selectPage(query)
		page, err = records(ctx, db, statement, args...)
		return err
	})
	return page, err
}

// selectPage builds the statement for a query. The search is a subquery so that it is over before
// the first row: the driver lets a context interrupt a statement only until then.
func selectPage(q store.Query) (statement string, args []any) {
	var conditions strings.Builder
	where := func(condition string, arg any) {
		conditions.WriteString(" AND " + condition)
		args = append(args, arg)
	}
	if len(q.Statuses) > 0 {
		conditions.WriteString(" AND status IN (?" + strings.Repeat(", ?", len(q.Statuses)-1) + ")")
		for _, status := range q.Statuses {
			args = append(args, string(status))
		}
	}
	from, before := q.IDs()
	if from != "" {
		where("id >= ?", from)
	}
	if before != "" {
		where("id < ?", before)
	}
	if q.Reason != "" {
		where("reason = ?", string(q.Reason))
	}
	if q.Owner != nil {
		where("owner = ?", *q.Owner)
	}
	if q.Address != "" {
		where("instr(terms, ?)", addressTerm(q.Address))
	}
	if q.Tag != nil {
		where("instr(terms, ?)", tagTerm(*q.Tag))
	}
	source := "messages"
	if len(q.Statuses) > 0 {
		source += " INDEXED BY by_status"
	}
	search := "SELECT seq FROM " + source + " WHERE true" + conditions.String() + " ORDER BY id DESC LIMIT ?"
	return selectRecords + "WHERE seq IN (" + search + ") ORDER BY id DESC", append(args, max(q.Limit, 0))
}

// Census implements store.Store.
func (s *Store) Census(ctx context.Context) (store.Census, error) {
	census := store.NewCensus()
	err := s.read(ctx, func(db querier) error {
		return each(ctx, db, selectCensus, nil, func(rows *sql.Rows) error {
			var status message.Status
			var n int64
			err := rows.Scan(&status, &n, (*timeColumn)(&census.OldestDue), (*timeColumn)(&census.OldestSending))
			census.Counts[status] = n
			return err
		})
	})
	if err != nil {
		return store.Census{}, err
	}
	return census, nil
}
