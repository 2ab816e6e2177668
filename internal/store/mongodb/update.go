package mongodb

import (
	"context"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/mensajero/mensajero/internal/store"
)

// update applies the updates and fills in a verdict for each.
func (db *database) update(ctx context.Context, updates []store.Update, verdicts []error) error {
	now := db.clock.now()
	models := make([]mongo.WriteModel, 0, len(updates))
	sent := make([]int, 0, len(updates)) // the place in updates of each model
	for i := range updates {
		var model mongo.WriteModel
		if model, verdicts[i] = updateModel(&updates[i], now); verdicts[i] == nil {
			models, sent = append(models, model), append(sent, i)
		}
	}
	if len(models) == 0 {
		return nil
	}
	result, err := db.messages.BulkWrite(ctx, models, unordered)
	items, err := rejections(err)
	if err != nil {
		return err
	}
	for _, item := range items {
		verdicts[sent[item.Index]] = rejected(item)
	}
	if int(result.MatchedCount)+len(items) == len(models) {
		return nil
	}

	// MongoDB tells how many missed, and not which.
	heads, err := headsByID(ctx, db.durable, convert(sent, func(i int) string { return updates[i].ID }))
	if err != nil {
		return err
	}
	for _, i := range sent {
		if h, found := heads[updates[i].ID]; verdicts[i] == nil && (!found || h.Applied != updates[i].Next) {
			verdicts[i] = store.ErrStale
		}
	}
	return nil
}

func updateModel(u *store.Update, now time.Time) (mongo.WriteModel, error) {
	if err := u.Check(); err != nil {
		return nil, err
	}
	change := storedChange(u)
	set, err := marshal(change)
	if err != nil {
		return nil, err
	}
	unset := convert(append(change.Progress.omitted(), "claim"), func(field string) bson.E { return bson.E{Key: field, Value: ""} })
	filter := sameVersion(u.Version)
	if u.IfLapsed {
		filter = append(filter, bson.E{Key: "claim.until", Value: lapsedAt(now)})
	}
	return mongo.NewUpdateOneModel().SetFilter(filter).
		SetUpdate(bson.D{{Key: "$set", Value: set}, {Key: "$unset", Value: bson.D(unset)}}), nil
}

// lapsedAt is the condition on claim.until that no lease runs.
func lapsedAt(now time.Time) bson.M { return bson.M{"$not": bson.M{"$gt": now}} }
