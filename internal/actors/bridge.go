package actors

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/supervision"
)

// bridgeLinger is how often an open change stream checks that someone still listens.
const bridgeLinger = 10 * time.Second

// listen says that someone may have subscribed to events.
type listen struct{}

// bridge passes other nodes' events to this node's subscribers, through a change stream that is
// open only while there are any. Without a change stream, those who wait for a message poll.
type bridge struct {
	node        *Node
	unsupported bool
}

// wakeBridge leaves at most one note for a bridge that is busy listening.
func (n *Node) wakeBridge() {
	if n.bridge.Len() == 0 {
		_ = n.bridge.Force(listen{})
	}
}

func (b *bridge) Start(ctx *supervision.Context[listen]) error {
	ctx.After(0, listen{})
	return nil
}

func (b *bridge) Receive(actor *supervision.Context[listen], _ listen) error {
	cfg := &b.node.cfg
	if b.unsupported || cfg.Hub.Listeners() == 0 {
		return nil
	}
	ctx, cancel := context.WithCancel(actor.Context())
	var closer sync.WaitGroup
	defer closer.Wait()
	defer cancel()
	closer.Go(func() {
		b.awaitNoListeners(ctx)
		cancel()
	})

	err := cfg.Store.Watch(ctx, func(event message.Event) {
		if event.Node != cfg.Node {
			cfg.Hub.Publish(event)
		}
	})
	if errors.Is(err, store.ErrNoWatch) {
		b.unsupported = true
		return nil
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (b *bridge) awaitNoListeners(ctx context.Context) {
	check := time.NewTicker(bridgeLinger)
	defer check.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-check.C:
			if b.node.cfg.Hub.Listeners() == 0 {
				return
			}
		}
	}
}
