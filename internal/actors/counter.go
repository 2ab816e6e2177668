package actors

import (
	"context"
	"time"

	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/supervision"
)

// A census is reused for censusReuse times as long as it took, so counting never costs the store
// much, but for no longer than maxCensusAge.
const (
	censusReuse  = 20
	maxCensusAge = 4 * time.Second
)

// counted is a census, when it was begun, and when it must be taken again.
type counted struct {
	store.Census
	at, stale time.Time
}

func (c *counted) fresh() bool { return time.Now().Before(c.stale) }

// recount asks for a fresh census.
type recount struct{ supervision.Reply[struct{}] }

// counter takes one census for any number of dashboards, and finishes it even if they stop waiting.
type counter struct{ node *Node }

func (c counter) Receive(actor *supervision.Context[recount], request recount) error {
	n := c.node
	if !n.counted.Load().fresh() {
		ctx, cancel := context.WithTimeout(actor.Context(), n.cfg.storeTimeout())
		defer cancel()
		began := time.Now()
		census, err := n.cfg.Store.Census(ctx)
		if err != nil {
			return err
		}
		n.counted.Store(&counted{Census: census, at: began, stale: began.Add(min(censusReuse*time.Since(began), maxCensusAge))})
	}
	for more := true; more; request, more = actor.Next() {
		request.Send(struct{}{})
	}
	return nil
}

// census returns a fresh count if one can be had before ctx ends, and else the latest, with its time.
func (n *Node) census(ctx context.Context) *counted {
	if !n.counted.Load().fresh() && !n.health.unreachable() {
		_, _ = supervision.Ask(ctx, n.counter, func(reply supervision.Reply[struct{}]) recount { return recount{reply} })
	}
	return n.counted.Load()
}
