package actors

import (
	"context"
	"time"

	"github.com/mensajero/mensajero/internal/monitor"
	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/supervision"
)

// A census is reused for censusReuse times as long as it took, so counting never costs the store
// much, but for no longer than maxCensusAge.
const (
	censusReuse  = 20
	maxCensusAge = 4 * time.Second
)

// censusCache lets any number of dashboards share one count.
type censusCache struct {
	store store.Store
	// turn holds the latest count while nobody is using it.
	turn chan counted
}

type counted struct {
	store.Census
	at, stale time.Time
}

func newCensusCache(s store.Store) *censusCache {
	c := &censusCache{store: s, turn: make(chan counted, 1)}
	c.turn <- counted{}
	return c
}

// get returns the latest count there is, and none if ctx ends while another caller is counting.
func (c *censusCache) get(ctx context.Context, recount bool) (latest counted) {
	select {
	case <-ctx.Done():
		return counted{}
	case latest = <-c.turn:
	}
	defer func() { c.turn <- latest }()
	if began := time.Now(); recount && !began.Before(latest.stale) {
		if census, err := c.store.Census(ctx); err == nil {
			return counted{Census: census, at: began, stale: began.Add(min(censusReuse*time.Since(began), maxCensusAge))}
		}
	}
	return latest
}

func (n *Node) overview(ctx context.Context) monitor.Overview {
	ctx, cancel := context.WithTimeout(ctx, n.cfg.RequestTimeout)
	defer cancel()
	count := n.census.get(ctx, !n.health.unreachable())
	_, paused := n.outbox.state()
	return monitor.Overview{AsOf: count.at, Census: count.Census, Paused: paused, Store: n.health.current(), Relays: n.outbox.relays()}
}

func (n *Node) mailbox(stage monitor.Stage) int {
	switch stage {
	case monitor.Validation:
		return n.validators.Len()
	case monitor.Persistence:
		return n.persisters.Len()
	case monitor.Notification:
		waiting, _ := n.outbox.state()
		return waiting
	case monitor.Transactions:
	}
	return n.keeper.Len()
}

func (n *Node) snapshot() supervision.Snapshot {
	if system := n.system.Load(); system != nil {
		return system.Snapshot()
	}
	return supervision.Snapshot{}
}
