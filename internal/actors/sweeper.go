package actors

import (
	"context"
	"time"

	"github.com/mensajero/mensajero/internal/supervision"
)

// sweepBatch is how many messages each of a sweep's chores handles before the others get a turn.
const sweepBatch = 500

// sweep is the sweeper's timer.
type sweep struct {
	// reconciling is set until the claims that an earlier process left in an exclusive store are free.
	reconciling bool
}

// sweeper frees orphans, expires what is too old and applies retention, whatever the relays' health.
type sweeper struct{ node *Node }

func (s sweeper) Start(ctx *supervision.Context[sweep]) error {
	// After a restart later on, lapsed claims may be this process's own.
	young := time.Since(s.node.started) < s.node.cfg.Lease/2
	ctx.After(0, sweep{reconciling: young && s.node.cfg.Store.Exclusive()})
	return nil
}

func (s sweeper) Receive(actor *supervision.Context[sweep], tick sweep) error {
	cfg := &s.node.cfg
	ctx, cancel := context.WithTimeout(actor.Context(), cfg.storeTimeout())
	defer cancel()

	freed, err := s.freeOrphans(ctx, tick.reconciling)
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
		actor.After(0, sweep{reconciling: tick.reconciling && freed == sweepBatch})
	} else {
		actor.After(cfg.beat(), sweep{})
	}
	return nil
}

// freeOrphans waits for a whole lease of store health, during which a holder that was only cut off
// by the same outage has renewed its claim or recorded its outcome.
func (s sweeper) freeOrphans(ctx context.Context, reconciling bool) (int, error) {
	orphans, err := s.node.cfg.Store.Orphans(ctx, sweepBatch)
	// Health is judged after the read, which may itself have sat out an outage.
	if err != nil || !reconciling && !s.node.health.steady() {
		return 0, err
	}
	by, why := s.node.stamp(), "the node that held it stopped renewing its claim"
	if reconciling {
		why = "the process ended while it held the message"
	}
	for i := range orphans {
		orphans[i].Interrupt(by, why)
	}
	return s.node.save(ctx, orphans, true)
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
	return s.node.save(ctx, expired, false)
}
