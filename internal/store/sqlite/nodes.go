package sqlite

import (
	"context"
	"database/sql"
	"time"

	"github.com/mensajero/mensajero/internal/store"
)

const (
	replaceNode = `REPLACE INTO nodes (name, version, started_at, heartbeat_at, accepted, finished, in_flight)
		VALUES (?, ?, ?, ?, ?, ?, ?)`
	forgetNodes = `DELETE FROM nodes WHERE heartbeat_at < ?`
	selectNodes = `SELECT name, version, started_at, heartbeat_at, accepted, finished, in_flight
		FROM nodes WHERE heartbeat_at >= ? ORDER BY name`
	selectPaused = `SELECT paused FROM settings`
	updatePaused = `UPDATE settings SET paused = ?`
)

// Heartbeat implements store.Store.
func (s *Store) Heartbeat(ctx context.Context, node store.Node) (paused bool, err error) {
	err = s.writer.transact(ctx, func() error {
		now := time.Now()
		err := s.writer.run(ctx, replaceNode,
			node.Name, node.Version, millis(node.StartedAt), millis(now), node.Accepted, node.Finished, node.InFlight)
		if err != nil {
			return err
		}
		if err := s.writer.run(ctx, forgetNodes, millis(now.Add(-store.NodeMemory))); err != nil {
			return err
		}
		return each(ctx, s.writer, selectPaused, nil, func(rows *sql.Rows) error { return rows.Scan(&paused) })
	})
	return paused, err
}

// Nodes implements store.Store.
func (s *Store) Nodes(ctx context.Context, within time.Duration) (nodes []store.Node, err error) {
	err = s.read(ctx, func(db querier) error {
		return each(ctx, db, selectNodes, []any{time.Now().Add(-within).UnixMilli()}, func(rows *sql.Rows) error {
			var n store.Node
			err := rows.Scan(&n.Name, &n.Version, (*timeColumn)(&n.StartedAt), (*timeColumn)(&n.HeartbeatAt),
				&n.Accepted, &n.Finished, &n.InFlight)
			nodes = append(nodes, n)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return nodes, nil
}

// SetPaused implements store.Store.
func (s *Store) SetPaused(ctx context.Context, paused bool) error {
	return s.writer.transact(ctx, func() error { return s.writer.run(ctx, updatePaused, paused) })
}
