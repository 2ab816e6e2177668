package actors

import (
	"time"

	"github.com/mensajero/mensajero/internal/actors/publication"
	"github.com/mensajero/mensajero/internal/monitor"
	"github.com/mensajero/mensajero/internal/store"
	sup "github.com/mensajero/mensajero/internal/supervision"
)

func (n *Node) preparePublication() {
	cfg := &n.cfg
	n.Feed, n.Webhooks = publication.New(publication.Config{
		Node: cfg.Node, Version: cfg.Version, Store: cfg.Store, Log: cfg.Log,
		StoreUp: func() bool { return n.StoreHealth.Current().Up },
		Timeout: cfg.storeTimeout(), Lease: cfg.Lease, Retention: cfg.FeedRetention,
	}, cfg.Settings.Load().Webhooks)
	n.Editor.Recorded = n.Feed.Recorded
}

// publication is a subtree whose actors fail only with the store, or through bugs. An endpoint's
// failures are answers, which its sender expects.
func (n *Node) publication() sup.Spec {
	group := sup.Supervisor{
		Strategy: sup.OneForOne, Intensity: usual, Decide: decideLocally, Excused: store.IsFailure,
		Backoff: sup.Backoff{Min: 100 * time.Millisecond, Max: time.Second},
	}
	webhooks := group
	webhooks.Roster = &n.Webhooks.Roster
	group.Children = append(n.Feed.Specs(), webhooks.Spec("webhooks"))
	return group.Spec("publication")
}

func (n *Node) publicationFigures() monitor.Publication {
	return monitor.Publication{FeedLag: n.Feed.Lag(), Webhooks: n.Webhooks.Figures()}
}
