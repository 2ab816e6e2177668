package actors

import (
	"errors"
	"time"

	"github.com/mensajero/mensajero/internal/monitor"
	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/supervision"
)

// A batch closes once it reaches either bound.
const (
	maxBatchWrites = 1000
	maxBatchBytes  = 8 << 20
)

// write asks a persister for an insert or an update.
type write struct {
	insert *store.Insert
	update *store.Update

	// alone keeps an insert or an update out of other messages' batches.
	alone bool
	// deadline, unless zero, is when the sender stops waiting. The write is not begun after it.
	deadline time.Time
	// done is called once. earlier is the record that already has an insert's idempotency key.
	done func(earlier *store.Record, err error)
}

func (w *write) Bounce(cause error) { w.answer(nil, cause) }

func (w *write) answer(earlier *store.Record, err error) {
	if done := w.done; done != nil {
		w.done = nil
		done(earlier, err)
	}
}

// persister writes all that is in its mailbox as one batch. It has no timer, so a lone write waits
// for nothing, and batches grow by themselves while the disk is busy.
type persister struct{ node *Node }

func (p persister) Receive(ctx *supervision.Context[*write], first *write) error {
	batch, apart := gather(ctx, first)
	if err := p.commit(batch); err != nil || apart == nil {
		return err
	}
	return p.commit([]*write{apart})
}

// gather takes writes from the mailbox until the batch is full, or one must be handled apart.
func gather(ctx *supervision.Context[*write], w *write) (batch []*write, apart *write) {
	now, bytes := time.Now(), 0
	for more := true; more; w, more = ctx.Next() {
		if !w.deadline.IsZero() && now.After(w.deadline) {
			w.done = nil
			continue
		}
		if w.alone {
			return batch, w
		}
		batch = append(batch, w)
		if w.insert != nil {
			bytes += w.insert.Size
		}
		if len(batch) == maxBatchWrites || bytes >= maxBatchBytes {
			break
		}
	}
	return batch, nil
}

// commit answers every write, or returns an error, with which the runtime bounces them.
func (p persister) commit(writes []*write) error {
	if len(writes) == 0 {
		return nil
	}
	var batch store.Batch
	for _, w := range writes {
		if w.insert != nil {
			batch.Inserts = append(batch.Inserts, *w.insert)
		} else {
			batch.Updates = append(batch.Updates, *w.update)
		}
	}

	ctx, cancel := p.node.writing()
	defer cancel()
	began := time.Now()
	receipt, err := p.node.cfg.Store.Commit(ctx, batch)
	took := time.Since(began)
	if err != nil {
		p.node.health.fail(err)
		for range writes {
			p.observe(took, err)
		}
		return err
	}

	p.node.cfg.Hub.Batch(len(writes))
	for _, w := range writes {
		var result store.Inserted
		if w.insert != nil {
			result, receipt.Inserts = receipt.Inserts[0], receipt.Inserts[1:]
		} else {
			result.Err, receipt.Updates = receipt.Updates[0], receipt.Updates[1:]
		}
		p.observe(took, result.Err)
		w.answer(result.Earlier, result.Err)
	}
	return nil
}

func (p persister) observe(took time.Duration, err error) {
	var problem string
	switch {
	case err == nil:
	case isStoreFailure(err), errors.Is(err, store.ErrStale):
		problem = err.Error()
	default:
		problem = "the store refused one write"
	}
	p.node.cfg.Hub.Observe(monitor.Persistence, took, problem)
}
