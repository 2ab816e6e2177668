package sqlite

import (
	"context"
	"errors"
	"time"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
)

const (
	selectDue    = selectRecords + `WHERE waiting AND priority = ? AND due_at <= ? ORDER BY due_at`
	claimMessage = `UPDATE OR FAIL messages SET token = ?, status = 'sending', waiting = 0, holder = ?, claimed_at = ?, lease_until = ?
		WHERE id = ?`
	renewClaim = `UPDATE OR FAIL messages SET holder = ?, lease_until = ? WHERE id = ? AND token = ? AND status = 'sending'`
)

// Claim implements store.Store.
func (s *Store) Claim(ctx context.Context, request store.ClaimRequest) ([]store.Record, error) {
	var claimed []store.Record
	err := s.writer.transact(ctx, func() error {
		due, err := s.due(ctx, request)
		if err != nil {
			return err
		}
		now := time.Now()
		claimed = due[:0]
		for _, r := range due {
			err := s.writer.run(ctx, claimMessage, int64(request.Token), s.holder, millis(now), millis(now.Add(request.Lease)), r.ID)
			if err != nil {
				return err
			}
			if r.Content, err = readContent(ctx, s.writer, r.ID); err != nil && !errors.Is(err, store.ErrDamaged) {
				return err
			}
			// A message without readable content comes back as an orphan, until it expires.
			if r.Content != nil {
				r.Status, r.Token = message.Sending, request.Token
				claimed = append(claimed, r)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return claimed, nil
}

// due returns the messages that the request has room for.
func (s *Store) due(ctx context.Context, request store.ClaimRequest) (due []store.Record, err error) {
	bytes := 0
	err = eachWhole(ctx, s.writer, selectDue, []any{int64(request.Priority), request.Now.UnixMilli()}, func(r store.Record) error {
		if !request.Fits(len(due), bytes, r.Size) {
			return errEnough
		}
		due, bytes = append(due, r), bytes+r.Size
		return nil
	})
	return due, err
}

// Renew implements store.Store.
func (s *Store) Renew(ctx context.Context, claims []store.Version, lease time.Duration) (lost []store.Version, err error) {
	err = s.writer.transact(ctx, func() error {
		until := millis(time.Now().Add(lease))
		for _, claim := range claims {
			renewed, err := s.writer.change(ctx, renewClaim, s.holder, until, claim.ID, int64(claim.Token))
			if err != nil {
				return err
			}
			if renewed == 0 {
				lost = append(lost, claim)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return lost, nil
}
