package actors

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/supervision"
)

// claim is a processor's right to send a message. The keeper extends it; the notifier checks it.
type claim struct {
	store.Version
	// until is on this process's monotonic clock, which runs on while the process is frozen.
	until atomic.Pointer[time.Time]
}

func newClaim(version store.Version, asked time.Time, lease time.Duration) *claim {
	c := &claim{Version: version}
	c.extend(asked, lease)
	return c
}

// usable is a lease less a margin for the two clocks.
func usable(lease time.Duration) time.Duration { return lease - lease/10 }

// extend counts a lease from before the store was asked for it, so that it always ends here before
// it ends there.
func (c *claim) extend(asked time.Time, lease time.Duration) {
	until := asked.Add(usable(lease))
	c.until.Store(&until)
}

func (c *claim) lose()                            { c.until.Store(&time.Time{}) }
func (c *claim) left(now time.Time) time.Duration { return c.until.Load().Sub(now) }

type keeperMail interface{ forKeeper() }

type (
	// watch puts a claim in the keeper's care until its processor ends.
	watch struct {
		processor *supervision.PID
		claim     *claim
	}
	// renew is the keeper's own timer.
	renew struct{}
	// sift asks which of some lapsed claims are not held by a live processor of this node.
	sift struct {
		supervision.Reply[[]store.Record]
		lapsed []store.Record
	}
)

func (watch) forKeeper() {}
func (renew) forKeeper() {}
func (sift) forKeeper()  {}

// keeper monitors the processors that hold claims. It renews those claims in batches, and records a
// processor's crash. Clerks do its writing, so it is never held up by the store.
type keeper struct {
	node   *Node
	claims map[*supervision.PID]*claim
	// renewing is set while a renewal is with a clerk, so that an outage queues only one.
	renewing atomic.Bool
}

func newKeeper(node *Node) *keeper { return &keeper{node: node, claims: map[*supervision.PID]*claim{}} }

func (k *keeper) Start(ctx *supervision.Context[keeperMail]) error {
	return k.Receive(ctx, renew{})
}

func (k *keeper) Receive(ctx *supervision.Context[keeperMail], mail keeperMail) error {
	switch m := mail.(type) {
	case watch:
		k.claims[m.processor] = m.claim
		ctx.Monitor(m.processor)
	case renew:
		k.renew()
		ctx.After(k.node.cfg.Lease/8, renew{})
	case sift:
		held := make(map[store.Version]bool, len(k.claims))
		for _, c := range k.claims {
			held[c.Version] = true
		}
		m.Send(slices.DeleteFunc(m.lapsed, func(r store.Record) bool { return held[r.Version()] }))
	}
	return nil
}

func (k *keeper) Signal(_ *supervision.Context[keeperMail], down supervision.Signal) error {
	held := k.claims[down.From]
	delete(k.claims, down.From)
	if held != nil && isPanic(down.Reason) {
		k.recordCrash(held.Version)
		k.node.cfg.Log.Warn("a processor crashed", "id", held.ID)
	}
	return nil
}

// renew extends the claims that are a quarter used. Most messages are gone before then.
func (k *keeper) renew() {
	cfg, now := &k.node.cfg, time.Now()
	ageing := map[store.Version]*claim{}
	for _, c := range k.claims {
		if c.left(now) < cfg.Lease*2/3 {
			ageing[c.Version] = c
		}
	}
	if len(ageing) == 0 || k.renewing.Swap(true) {
		return
	}
	k.node.dispatch(errand{
		done: func(error) { k.renewing.Store(false) },
		run: func(ctx context.Context) error {
			asked := time.Now()
			lost, err := cfg.Store.Renew(ctx, slices.Collect(maps.Keys(ageing)), cfg.Lease)
			if err != nil {
				return err
			}
			for _, version := range lost {
				ageing[version].lose()
				delete(ageing, version)
			}
			for _, c := range ageing {
				c.extend(asked, cfg.Lease)
			}
			return nil
		},
	})
}

// recordCrash frees a crashed processor's claim. If the write fails, the sweeper finds the orphan.
func (k *keeper) recordCrash(held store.Version) {
	node := k.node
	node.dispatch(errand{done: func(error) {}, run: func(ctx context.Context) error {
		return node.amend(ctx, held.ID, func(record *store.Record) error {
			if record.Token != held.Token {
				return errUnchanged
			}
			by := node.stamp()
			record.Crashes++
			record.Interrupt(by, "its processor crashed")
			record.FailIfCrashing(by)
			return nil
		})
	}})
}
