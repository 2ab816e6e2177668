package actors

import (
	"context"
	"errors"
	"time"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
)

// followPoll is how often a followed message is read, since events are only hints.
const followPoll = time.Second

// Scope says whose messages a caller may see. Anyone else's do not exist.
type Scope struct {
	Owner string
	All   bool
}

func (s Scope) sees(owner string) bool { return s.All || owner == s.Owner }

// narrow confines a filter to the scope, and reports whether anything can still match.
func (s Scope) narrow(filter *store.Filter) bool {
	if s.All {
		return true
	}
	if filter.Owner != nil {
		return *filter.Owner == s.Owner
	}
	filter.Owner = &s.Owner
	return true
}

// bounded gives a caller's use of the store its deadline. A store that cannot be reached is refused
// at once; one that only refuses writes, as when the disk is full, can still be read and cleaned up.
func (n *Node) bounded(ctx context.Context) (context.Context, context.CancelFunc, error) {
	if n.health.unreachable() {
		return nil, nil, &Unavailable{Cause: StoreDown}
	}
	ctx, cancel := context.WithTimeout(ctx, n.cfg.RequestTimeout)
	return ctx, cancel, nil
}

// Get returns a message, or store.ErrNotFound.
func (n *Node) Get(ctx context.Context, scope Scope, id string, withContent bool) (message.Message, error) {
	ctx, cancel, err := n.bounded(ctx)
	if err != nil {
		return message.Message{}, err
	}
	defer cancel()
	record, err := n.read(ctx, scope, id)
	if err == nil && withContent {
		record.Content, err = n.cfg.Store.Content(ctx, id)
	}
	return record.Message, public(err)
}

func (n *Node) read(ctx context.Context, scope Scope, id string) (store.Record, error) {
	record, err := n.cfg.Store.Get(ctx, id)
	if err == nil && !scope.sees(record.Owner) {
		return store.Record{}, store.ErrNotFound
	}
	return record, err
}

// List returns a page of messages without their content, newest first.
func (n *Node) List(ctx context.Context, scope Scope, query store.Query) ([]message.Message, error) {
	if !scope.narrow(&query.Filter) {
		return nil, nil
	}
	records, err := n.search(ctx, query)
	messages := make([]message.Message, len(records))
	for i := range records {
		messages[i] = records[i].Message
	}
	return messages, err
}

func (n *Node) search(ctx context.Context, query store.Query) ([]store.Record, error) {
	ctx, cancel, err := n.bounded(ctx)
	if err != nil {
		return nil, err
	}
	defer cancel()
	records, err := n.cfg.Store.List(ctx, query)
	if errors.Is(err, context.DeadlineExceeded) && n.health.current().Up {
		return nil, ErrTooSlow
	}
	return records, public(err)
}

// Await returns a message, without content, once it is final or as it stands when ctx ends.
func (n *Node) Await(ctx context.Context, scope Scope, id string) (message.Message, error) {
	return n.watchMessage(ctx, scope, id, func(*message.Message) {})
}

// Follow passes on a message's present status and then each change, until it is final or ctx ends.
func (n *Node) Follow(ctx context.Context, scope Scope, id string, each func(message.Event)) error {
	var told message.Event
	_, err := n.watchMessage(ctx, scope, id, func(m *message.Message) {
		if m.Status != told.Status || m.Attempts != told.Attempts {
			last := m.History[len(m.History)-1]
			told = m.Announce(message.Stamp{Node: last.Node, At: last.At})
			each(told)
		}
	})
	return err
}

// watchMessage subscribes and then reads, so that no change falls between the two. It reads again
// at each event, and now and then without one.
func (n *Node) watchMessage(ctx context.Context, scope Scope, id string, seen func(*message.Message)) (message.Message, error) {
	events := n.cfg.Hub.SubscribeID(id)
	defer events.Close()
	poll := time.NewTicker(followPoll)
	defer poll.Stop()

	// Even the shortest wait gets its first read.
	latest, err := n.Get(context.WithoutCancel(ctx), scope, id, false)
	if err != nil {
		return latest, err
	}
	for seen(&latest); !latest.Status.Final(); seen(&latest) {
		select {
		case <-ctx.Done():
			return latest, nil
		case <-events.Events():
		case <-poll.C:
		}
		switch m, err := n.Get(ctx, scope, id, false); {
		case err == nil:
			latest = m
		case errors.Is(err, store.ErrNotFound):
			return latest, err
		}
	}
	return latest, nil
}
