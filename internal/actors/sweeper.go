package actors

import (
	"context"
	"time"

	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/supervision"
)

// sweepBatch is how many messages each of a sweep's chores handles before the others get a turn.
const sweepBatch = 500

// sweep is the sweeper's timer.
type sweep struct{}

// sweeper frees orphans, expires what is too old and applies retention, whatever the relays' health.
type sweeper struct{ node *Node }

func (s sweeper) Start(ctx *supervision.Context[sweep]) error {
	ctx.After(0, sweep{})
	return nil
}

func (s sweeper) Receive(actor *supervision.Context[sweep], _ sweep) error {
	cfg := &s.node.cfg
	ctx, cancel := context.WithTimeout(actor.Context(), cfg.storeTimeout())
	defer cancel()

	freed, err := s.freeOrphans(ctx)
	if err != nil {
		return err
	}
	expired, err := s.expire(ctx)
	if err != nil {
		return err
	}
	purged, err := cfg.Store.Purge(ctx, time.Now().Add(-cfg.Retention), sweepBatch)
	if err != nil {
		return err
	}

	if max(freed, expired, purged) == sweepBatch {
		actor.After(0, sweep{})
	} else {
		actor.After(cfg.beat(), sweep{})
	}
	return nil
}

// freeOrphans frees the lapsed claims that this node does not hold. Where other nodes might, it waits
// for a whole lease of store health, during which one that was only cut off by the same outage has
// renewed its claims or recorded its outcomes.
func (s sweeper) freeOrphans(ctx context.Context) (int, error) {
	n := s.node
	lapsed, err := n.cfg.Store.Orphans(ctx, sweepBatch)
	// Health is judged after the read, which may itself have sat out an outage.
	if err != nil || len(lapsed) == 0 || !n.cfg.Store.Exclusive() && !n.health.steady() {
		return 0, err
	}
	orphans, err := supervision.Ask(ctx, n.keeper, func(reply supervision.Reply[[]store.Record]) keeperMail {
		return sift{Reply: reply, lapsed: lapsed}
	})
	if err != nil {
		return 0, nil // The keeper is busy or restarting; the next sweep asks again.
	}
	by := n.stamp()
	for i := range orphans {
		orphans[i].Interrupt(by, "the process that held it ended, or lost touch with the store")
	}
	return s.save(ctx, orphans, true)
}

func (s sweeper) expire(ctx context.Context) (int, error) {
	by := s.node.stamp()
	expired, err := s.node.cfg.Store.Expired(ctx, by.At, s.node.cfg.MaxAge, sweepBatch)
	if err != nil {
		return 0, err
	}
	trouble := s.node.outbox.trouble()
	for i := range expired {
		expired[i].Expire(by, trouble)
	}
	return s.save(ctx, expired, false)
}

// save fails only if the store does: one message that cannot be written must not end the sweep.
func (s sweeper) save(ctx context.Context, records []store.Record, ifLapsed bool) (int, error) {
	saved, err := s.node.save(ctx, records, ifLapsed)
	if err != nil && !isStoreFailure(err) {
		s.node.cfg.Log.Error("the store refused to update a message that is orphaned or expired")
		return saved, nil
	}
	return saved, err
}
