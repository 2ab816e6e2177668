package mongodb

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
)

// Nodes that write the same documents in step make MongoDB redo most of those writes. So for spreadFor
// after it loses a race, a node divides the start of a lane into stretches, each as long as its claim,
// and claims one of them at random.
const (
	spreadFor = 10 * time.Second
	stretches = 8
)

// Claim implements store.Store. Nodes race for the same oldest messages; whatever this one loses
// has left the index by then or is passed over, so it asks again until it is full or nothing more is due.
func (s *Store) Claim(ctx context.Context, request store.ClaimRequest) ([]store.Record, error) {
	return call(ctx, s, func(db *database) (claimed []store.Record, err error) {
		// A rival's transaction may be a dead node's, so the claim does not wait for it.
		var contested []string
		for again := true; again && err == nil; {
			var wanted []string
			var won []store.Record
			if wanted, err = db.candidates(ctx, request, claimed, contested); len(wanted) > 0 {
				won, err = db.take(ctx, request, wanted)
			}
			if errors.Is(err, errConflict) {
				contested, err = append(contested, wanted...), nil
			}
			claimed, again = append(claimed, won...), len(won) < len(wanted)
		}
		if len(claimed) == 0 {
			return nil, err
		}
		// What is won is sent even if a later round failed; the next call will meet that failure.
		slices.SortStableFunc(claimed, func(a, b store.Record) int { return a.DueAt.Compare(b.DueAt) })
		return claimed, nil
	})
}

func due(lane message.Lane, now time.Time, limit int) search {
	filter := bson.M{"waiting": true, "priority": lane.Priority, "owner": lane.Owner, "due_at": bson.M{"$lte": now}}
	return search{index: byLane, filter: filter, sort: ascending("due_at"), limit: limit}
}

// candidates returns the ids of the due messages that fit beside those already claimed.
func (db *database) candidates(ctx context.Context, request store.ClaimRequest, claimed []store.Record, except []string) (ids []string, err error) {
	won := map[string]int{}
	for i := range claimed {
		won[claimed[i].Owner]++
	}
	lanes := make([][]head, len(request.Shares))
	for i, share := range request.Shares {
		lane := message.Lane{Priority: request.Priority, Owner: share.Owner}
		s := due(lane, request.Now, share.Limit-won[share.Owner])
		if len(except) > 0 {
			s.filter["_id"] = bson.M{"$nin": except}
		}
		if lanes[i], err = db.inStretch(ctx, s, db.stretch()); err != nil {
			return nil, err
		}
	}
	picked := store.Pick(&request, claimed, lanes, func(h head) int { return h.Size })
	return convert(picked, func(h head) string { return h.ID }), nil
}

func (db *database) stretch() int {
	if lost := db.raceLostAt.Load(); lost != nil && time.Since(*lost) < spreadFor {
		return rand.IntN(stretches)
	}
	return 0
}

// inStretch runs the search in a stretch, or in an earlier one if too little is due to fill that.
func (db *database) inStretch(ctx context.Context, s search, stretch int) ([]head, error) {
	for ; ; stretch /= 2 {
		s.skip = stretch * s.limit
		if heads, err := s.heads(ctx, db.messages); err != nil || len(heads) == s.limit || stretch == 0 {
			return heads, err
		}
	}
}

// markClaimed makes sending those of the messages that are still due, and reports whether any may
// have been. It returns errConflict rather than wait for another write.
func (db *database) markClaimed(ctx context.Context, request store.ClaimRequest, ids []string) (some bool, err error) {
	now := db.clock.now()
	var matched int
	write := func(ctx context.Context) error {
		result, err := db.messages.UpdateMany(ctx,
			bson.M{"_id": bson.M{"$in": ids}, "waiting": true, "due_at": bson.M{"$lte": request.Now}},
			bson.M{
				"$set":   bson.M{"token": request.Token, "status": message.Sending, "claim": claimDocument{At: now, Until: now.Add(request.Lease)}},
				"$unset": bson.M{"waiting": ""},
			},
			options.UpdateMany().SetHint(byID))
		if err == nil {
			// A repeat matches nothing that a transaction with an unknown result has claimed.
			matched = max(matched, int(result.MatchedCount))
		}
		return err
	}
	if err = db.transact(ctx, write); err != nil && !errors.Is(err, errConflict) {
		err = write(ctx)
	}
	if errors.Is(err, errConflict) || err == nil && matched < len(ids) {
		db.raceLostAt.Store(new(time.Now()))
	}
	return matched > 0, err
}

// take claims those of the messages that are still due, and reads them.
func (db *database) take(ctx context.Context, request store.ClaimRequest, ids []string) (won []store.Record, err error) {
	if some, err := db.markClaimed(ctx, request, ids); err != nil || !some {
		return nil, err
	}
	ours := withIDs(ids)
	ours.filter["token"] = request.Token
	var documents []*messageDocument
	err = ours.each(ctx, db.messages, withContent, func(cursor *mongo.Cursor) error {
		if document, damage := db.decodeMessage(cursor.Current); damage == nil {
			documents = append(documents, document)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, document := range documents {
		record := document.record()
		switch record.Content, err = db.contentOf(ctx, document); {
		case err == nil:
			won = append(won, record)
		case errors.Is(err, store.ErrDamaged), errors.Is(err, store.ErrErased):
			_ = db.damage.Message(record.ID) // It comes back as an orphan.
		default:
			return won, err
		}
	}
	return won, nil
}
