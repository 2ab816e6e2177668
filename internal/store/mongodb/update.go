package mongodb

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"golang.org/x/sync/errgroup"

	"github.com/mensajero/mensajero/internal/store"
)

const (
	// minTogether is the fewest updates that cost the server less as one statement.
	minTogether = 4
	// maxTogether is the most. The server gives a statement one thread, and searches its list for each document.
	maxTogether = 200
)

// change is an update on its way.
type change struct {
	*store.Update
	verdict *error
	// set is a changeDocument.
	set bson.Raw
	// marked is the update's events, which are appended to the message's changes.
	marked []markedDocument
}

// update applies the updates and fills in a verdict for each.
func (db *database) update(ctx context.Context, updates []store.Update, verdicts []error) error {
	changes := make([]change, 0, len(updates))
	for i := range updates {
		c := change{Update: &updates[i], verdict: &verdicts[i]}
		if c.set, *c.verdict = db.marshalChange(c.Update); *c.verdict == nil {
			changes = append(changes, c)
		}
	}
	return db.withMarks(ctx, changes, func() error {
		if len(changes) <= maxTogether {
			return db.updatePart(ctx, changes)
		}
		var writes errgroup.Group
		writes.SetLimit(sessionCount / 2)
		parts := (len(changes) + maxTogether - 1) / maxTogether
		for part := range slices.Chunk(changes, (len(changes)+parts-1)/parts) {
			writes.Go(func() error {
				return db.inSession(ctx, func(ctx context.Context) error { return db.updatePart(ctx, part) })
			})
		}
		return writes.Wait()
	})
}

func (db *database) updatePart(ctx context.Context, changes []change) error {
	if len(changes) == 0 || db.updateTogether(ctx, changes) {
		return nil
	}
	return db.updateEach(ctx, changes)
}

func (db *database) marshalChange(u *store.Update) (bson.Raw, error) {
	if err := u.Check(); err != nil {
		return nil, err
	}
	document := &changeDocument{Token: u.Next, Applied: u.Next, Progress: storedProgress(&u.Progress)}
	if u.Event != nil && !db.server.standalone() { // A standalone server has no change stream.
		document.Event = encoded(storedEvent(u.Event, u.Next), usualEvent)
	}
	return marshal(document, usualChange)
}

// updateTogether tries the changes as one statement, which spares the server planning each, and
// reports whether all were applied. Whatever else happens, updateEach can repeat and explain them.
func (db *database) updateTogether(ctx context.Context, changes []change) bool {
	size := 0
	for _, c := range changes {
		size += len(c.set)
	}
	if len(changes) < minTogether || size > maxDocument || slices.ContainsFunc(changes, func(c change) bool { return c.IfLapsed }) {
		return false
	}
	ids := convert(changes, func(c change) string { return c.ID })
	// own picks a document's own item from a list in the order of ids.
	own := func(list any) bson.M {
		return bson.M{"$arrayElemAt": bson.A{list, bson.M{"$indexOfArray": bson.A{bson.M{"$literal": ids}, "$_id"}}}}
	}
	tokens := bson.M{"$literal": convert(changes, func(c change) store.Token { return c.Token })}
	edits := editsDocument{Edits: convert(changes, func(c change) editDocument { return editDocument{Set: c.set, Append: c.marked} })}
	edited := bson.M{"$let": bson.M{
		"vars": bson.M{"edit": own(encoded(edits, size+len(changes)*usualEvent))},
		"in": bson.M{"$mergeObjects": bson.A{"$$ROOT", "$$edit.set", bson.M{"changes": bson.M{"$cond": bson.A{
			"$$edit.append", bson.M{"$concatArrays": bson.A{bson.M{"$ifNull": bson.A{"$changes", bson.A{}}}, "$$edit.append"}}, "$changes",
		}}}}},
	}}
	var result *mongo.UpdateResult
	write := func(ctx context.Context) (err error) {
		result, err = db.messages.UpdateMany(ctx,
			bson.M{"_id": bson.M{"$in": ids}, "$expr": bson.M{"$eq": bson.A{"$token", own(tokens)}}},
			[]bson.M{{"$unset": optionalFields}, {"$replaceWith": edited}},
			options.UpdateMany().SetHint(byID))
		return err
	}
	err := db.transactBesideOutcomes(ctx, write)
	if errors.Is(err, errNoTransaction) || errors.Is(err, errConflict) {
		err = write(ctx)
	}
	return err == nil && int(result.MatchedCount) == len(changes)
}

// updateEach applies each change as a statement of its own, which the driver can retry.
func (db *database) updateEach(ctx context.Context, changes []change) error {
	now := db.clock.now()
	result, err := db.messages.BulkWrite(ctx, convert(changes, func(c change) mongo.WriteModel { return c.model(now) }), unordered)
	items, err := rejections(err)
	if err != nil {
		return err
	}
	for _, item := range items {
		*changes[item.Index].verdict = rejected(item)
	}
	if int(result.MatchedCount)+len(items) == len(changes) {
		return nil
	}

	db.lostWrite()
	// MongoDB tells how many missed, and not which.
	heads, err := headsByID(ctx, db.durable, convert(changes, func(c change) string { return c.ID }))
	if err != nil {
		return err
	}
	for _, c := range changes {
		if h, found := heads[c.ID]; *c.verdict == nil && (!found || h.Applied != c.Next) {
			*c.verdict = store.ErrStale
		}
	}
	return nil
}

func (c change) model(now time.Time) mongo.WriteModel {
	filter := sameVersion(c.Version)
	if c.IfLapsed {
		filter = append(filter, bson.E{Key: "claim.until", Value: lapsedAt(now)})
	}
	var unset bson.D
	for _, field := range optionalFields {
		if c.set.Lookup(field).IsZero() {
			unset = append(unset, bson.E{Key: field, Value: ""})
		}
	}
	update := bson.D{{Key: "$set", Value: c.set}, {Key: "$unset", Value: unset}}
	if len(c.marked) > 0 {
		update = append(update, bson.E{Key: "$push", Value: bson.M{"changes": bson.M{"$each": c.marked}}})
	}
	return mongo.NewUpdateOneModel().SetFilter(filter).SetUpdate(update)
}

// lapsedAt is the condition on claim.until that no lease runs.
func lapsedAt(now time.Time) bson.M { return bson.M{"$not": bson.M{"$gt": now}} }
