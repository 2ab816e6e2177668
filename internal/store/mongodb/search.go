package mongodb

import (
	"context"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
)

// sampleSize is how many of an index's entries are passed over to see how far back they reach.
const sampleSize = 1000

var newestFirst = bson.D{{Key: "_id", Value: -1}}

// List implements store.Store.
func (s *Store) List(ctx context.Context, query store.Query) ([]store.Record, error) {
	return call(ctx, s, func(db *database) (records []store.Record, err error) {
		if query.Limit <= 0 {
			return nil, nil
		}
		page, err := db.plan(ctx, &query)
		if err != nil {
			return nil, err
		}
		// Collection.Find would not pass the deadline on, and the server would scan on without us.
		cursor, err := db.messages.Database().RunCommandCursor(ctx, page.command(db.messages))
		if err != nil {
			return nil, err
		}
		weight := 0
		err = drain(ctx, cursor, func(cursor *mongo.Cursor) error {
			document, _ := db.decodeMessage(cursor.Current)
			record := document.record()
			if records, weight = append(records, record), weight+record.Weight(); query.Holds(len(records), weight) {
				return errEnough
			}
			return nil
		})
		return records, err
	})
}

// Tally implements store.Store.
func (s *Store) Tally(ctx context.Context, filter store.Filter, by store.Traits) (store.Tally, error) {
	return call(ctx, s, func(db *database) (store.Tally, error) {
		matching, err := db.plan(ctx, &store.Query{Filter: filter})
		if err != nil {
			return nil, err
		}
		cursor, err := db.messages.Database().RunCommandCursor(ctx, bson.D{
			{Key: "aggregate", Value: db.messages.Name()}, {Key: "hint", Value: matching.index}, {Key: "cursor", Value: bson.M{}},
			{Key: "pipeline", Value: []bson.M{{"$match": matching.filter}, grouping(by)}},
			// The groups fit in memory. A debug build of mongod writes them to disk all the same, if it may.
			{Key: "allowDiskUse", Value: false},
		})
		if err != nil {
			return nil, err
		}
		tally := store.Tally{}
		return tally, drain(ctx, cursor, func(cursor *mongo.Cursor) error {
			var counted groupDocument
			// A damaged message makes a group that does not decode, and is left out.
			if cursor.Decode(&counted) == nil {
				tally[counted.group()] += counted.Count
			}
			return nil
		})
	})
}

// grouping returns the stage that counts messages by their traits.
func grouping(by store.Traits) bson.M {
	traits := bson.M{}
	for name, asked := range map[string]bool{"status": by.Status, "reason": by.Reason, "owner": by.Owner} {
		if asked {
			traits[name] = "$" + name
		}
	}
	if by.Delivery {
		// A set, and not the list, keeps the groups few however many recipients the messages have.
		traits["deliveries"] = bson.M{"$setUnion": bson.A{"$recipients.delivery.status"}}
	}
	return bson.M{"$group": bson.M{"_id": traits, "count": bson.M{"$sum": 1}}}
}

type groupDocument struct {
	Traits struct {
		Status     message.Status
		Reason     message.Reason
		Owner      string
		Deliveries []message.DeliveryStatus
	} `bson:"_id"`
	Count int64
}

func (d *groupDocument) group() store.Group {
	delivery := store.Weightiest(func(status message.DeliveryStatus) bool { return slices.Contains(d.Traits.Deliveries, status) })
	return store.Group{Status: d.Traits.Status, Reason: d.Traits.Reason, Owner: d.Traits.Owner, Delivery: delivery}
}

// plan returns the search for a query.
func (db *database) plan(ctx context.Context, q *store.Query) (search, error) {
	if q.MessageID != "" {
		// The message that it was made for, and those that were given it, lie in two indexes.
		given := bson.M{"given_message_id": q.MessageID, "_id": idsOf(q)}
		ids, err := db.ids(ctx, search{index: byMessageID, filter: given, sort: newestFirst, limit: maxSharingMessageID})
		return page(q, search{index: byID, filter: bson.M{"_id": bson.M{"$in": append(ids, store.IDInMessageID(q.MessageID))}}}), err
	}
	through, err := db.sparsest(ctx, indexesFor(q))
	return page(q, through), err
}

// sparsest returns the index whose latest entries reach furthest back, since it has the fewest messages to read.
func (db *database) sparsest(ctx context.Context, indexes []search) (best search, err error) {
	if len(indexes) == 1 {
		return indexes[0], nil
	}
	var floor string
	for n, index := range indexes {
		index.skip, index.limit = sampleSize, 1
		found, err := db.ids(ctx, index)
		if err != nil || len(found) == 0 {
			return index, err
		}
		if n == 0 || found[0] < floor {
			best, floor = index, found[0]
		}
	}
	return best, nil
}

// maxSharingMessageID is how many of the newest messages with one Message-ID a search looks at.
const maxSharingMessageID = 10_000

func (db *database) ids(ctx context.Context, s search) (ids []string, err error) {
	err = s.each(ctx, db.messages, bson.M{"_id": 1}, func(cursor *mongo.Cursor) error {
		id, _ := cursor.Current.Lookup("_id").StringValueOK()
		ids = append(ids, id)
		return nil
	})
	return ids, err
}

// page returns the search for a query through one index. That index's condition comes first, since
// MongoDB bounds its scan of the index on tags by the first tag that is named.
func page(q *store.Query, through search) search {
	all := []bson.M{through.filter, unindexed(q)}
	for _, index := range indexesFor(q) {
		all = append(all, index.filter)
	}
	return search{index: through.index, filter: bson.M{"$and": all}, sort: newestFirst, limit: q.Limit}
}

func idsOf(q *store.Query) bson.M {
	from, before := q.IDs()
	ids := bson.M{"$gte": from}
	if before != "" {
		ids["$lt"] = before
	}
	return ids
}

// indexesFor returns a search of each index that holds one of a query's conditions, or else of the ids.
func indexesFor(q *store.Query) (all []search) {
	add := func(index string, filter bson.M) {
		filter["_id"] = idsOf(q)
		all = append(all, search{index: index, filter: filter, sort: newestFirst})
	}
	if q.Address != "" {
		add(byAddress, bson.M{"addresses": store.FoldAddress(q.Address)})
	}
	for _, tag := range q.Tags {
		add(byTag, bson.M{"tags": pairDocument(tag)})
	}
	if len(q.Statuses) > 0 {
		add(byStatus, bson.M{"status": bson.M{"$in": q.Statuses}})
	}
	if q.Owner != nil && *q.Owner != "" {
		add(bySender, bson.M{"owner": *q.Owner})
	}
	if len(all) == 0 {
		add(byID, bson.M{})
	}
	return all
}

// unindexed returns the conditions of a query that indexesFor leaves out.
func unindexed(q *store.Query) bson.M {
	rest := bson.M{}
	if q.Owner != nil && *q.Owner == "" {
		rest["owner"] = ""
	}
	if q.Reason != "" {
		rest["reason"] = q.Reason
	}
	if q.Priority != nil {
		rest["priority"] = *q.Priority
	}
	if q.MessageID != "" {
		rest["message_id"] = q.MessageID
	}
	if len(q.Deliveries) > 0 {
		rest["recipients.delivery.status"] = bson.M{"$in": q.Deliveries}
	}
	return rest
}
