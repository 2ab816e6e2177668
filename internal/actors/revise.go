package actors

import (
	"context"
	"errors"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
)

// errUnchanged is what an edit returns to leave a message as it is.
var errUnchanged = errors.New("nothing to change")

// updateTo is the conditional write that takes a message from a version to its present progress.
func (n *Node) updateTo(m *message.Message, from store.Version) store.Update {
	event := m.Announce(n.stamp())
	return store.Update{Version: from, Next: store.NewToken(), Progress: m.Progress, Event: &event}
}

// save writes back records that were edited since they were read, and reports and counts those
// that nobody else had changed in between.
func (n *Node) save(ctx context.Context, records []store.Record, ifLapsed bool) (int, error) {
	if len(records) == 0 {
		return 0, nil
	}
	updates := make([]store.Update, len(records))
	for i := range records {
		updates[i] = n.updateTo(&records[i].Message, records[i].Version())
		updates[i].IfLapsed = ifLapsed
	}
	receipt, err := n.cfg.Store.Commit(ctx, store.Batch{Updates: updates})
	if err != nil {
		return 0, err
	}
	return countApplied(receipt.Updates, func(i int) { n.report(&records[i].Message) })
}

// erase is save for deletions.
func (n *Node) erase(ctx context.Context, records []store.Record) (int, error) {
	if len(records) == 0 {
		return 0, nil
	}
	deletes := make([]store.Version, len(records))
	for i := range records {
		deletes[i] = records[i].Version()
	}
	receipt, err := n.cfg.Store.Commit(ctx, store.Batch{Deletes: deletes})
	if err != nil {
		return 0, err
	}
	return countApplied(receipt.Deletes, func(i int) { n.cfg.Log.Info("message deleted", "id", records[i].ID) })
}

// countApplied counts the writes that succeeded. Losing a race is no error.
func countApplied(results []error, applied func(index int)) (count int, err error) {
	for i, result := range results {
		switch {
		case result == nil:
			count++
			applied(i)
		case !errors.Is(result, store.ErrStale):
			err = result
		}
	}
	return count, err
}

// amend reads a message, edits it and writes it back, starting over if someone else got there
// first. A message that is gone, or unreadable, is beyond amending.
func (n *Node) amend(ctx context.Context, id string, edit func(*store.Record) error) error {
	for {
		record, err := n.cfg.Store.Get(ctx, id)
		if err == nil {
			err = edit(&record)
		}
		if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrDamaged) || errors.Is(err, errUnchanged) {
			return nil
		}
		if err != nil {
			return err
		}
		if saved, err := n.save(ctx, []store.Record{record}, false); err != nil || saved > 0 {
			return err
		}
	}
}
