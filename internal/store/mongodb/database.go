package mongodb

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/mensajero/mensajero/internal/store"
)

// database is a client and the collections of format 1.
type database struct {
	client *mongo.Client
	server greeting
	clock  clock
	// raceLostAt is when a claim last found messages taken by another node, or nil.
	raceLostAt atomic.Pointer[time.Time]

	messages, chunks, checks, nodes, settings *mongo.Collection
	// durable is messages as a majority has it: what is read there is never rolled back.
	durable *mongo.Collection
}

func newDatabase(client *mongo.Client, name string, server greeting) *database {
	concern := &writeconcern.WriteConcern{W: writeconcern.WCMajority, Journal: new(true)}
	if server.standalone() {
		// Asked for a majority, MongoDB 8.0 leaves the wait for the journal to replication, which a
		// standalone server does not have: it would answer first, and lose the write in a crash.
		concern.W = 1
	}
	db := client.Database(name, options.Database().SetWriteConcern(concern))
	return &database{
		server:   server,
		client:   client,
		messages: db.Collection("messages"),
		durable:  db.Collection("messages", options.Collection().SetReadConcern(readconcern.Majority())),
		chunks:   db.Collection("content_chunks"),
		checks:   db.Collection("content_checks"),
		nodes:    db.Collection("nodes"),
		settings: db.Collection("settings"),
	}
}

// The indexes of messages. Every query names its own, so no plan changes with the data. A message
// that is inserted as sending and then updated to sent enters only byID, byStatus and byFinish.
const (
	byID     = "_id_"
	byStatus = "by_status"
	byDue    = "by_due"
	byAge    = "by_age"
	byExpiry = "by_expiry"
	byFinish = "by_finish"
	byKey    = "by_key"
)

var exists = bson.M{"$exists": true}

func (db *database) indexes() map[*mongo.Collection][]mongo.IndexModel {
	named := func(name string) *options.IndexOptionsBuilder { return options.Index().SetName(name) }
	partial := func(name string, filter bson.D) *options.IndexOptionsBuilder {
		return named(name).SetPartialFilterExpression(filter)
	}
	waiting := bson.E{Key: "waiting", Value: true}
	return map[*mongo.Collection][]mongo.IndexModel{
		db.messages: {
			{Keys: ascending("status", "_id"), Options: named(byStatus)},
			{Keys: ascending("priority", "due_at"), Options: partial(byDue, bson.D{waiting})},
			{Keys: ascending("age_from"), Options: partial(byAge, bson.D{waiting})},
			{Keys: ascending("expires_at"), Options: partial(byExpiry, bson.D{waiting, {Key: "expires_at", Value: exists}})},
			{Keys: ascending("finished_at"), Options: partial(byFinish, bson.D{{Key: "finished_at", Value: exists}})},
			{Keys: ascending("owner", "key"), Options: partial(byKey, bson.D{{Key: "key", Value: exists}}).SetUnique(true)},
		},
		db.chunks: {{Keys: ascending("content"), Options: named("by_content")}},
		db.checks: {{Keys: ascending("check_at"), Options: named("by_time")}},
		db.nodes: {{
			Keys:    ascending("heartbeat_at"),
			Options: named("by_heartbeat").SetExpireAfterSeconds(int32(store.NodeMemory / time.Second)),
		}},
	}
}

func ascending(fields ...string) bson.D {
	keys := make(bson.D, len(fields))
	for i, field := range fields {
		keys[i] = bson.E{Key: field, Value: 1}
	}
	return keys
}

// settingsDocument is the one document of settings.
type settingsDocument struct {
	Format int  `bson:"format"`
	Paused bool `bson:"paused"`
}

var theSettings = bson.M{"_id": "store"}

// readSettings refuses a newer format. The format is 0 in a database that nothing has prepared.
func (db *database) readSettings(ctx context.Context) (settings settingsDocument, err error) {
	if err := db.settings.FindOne(ctx, theSettings).Decode(&settings); err != nil && !errors.Is(err, mongo.ErrNoDocuments) {
		return settings, err
	}
	return settings, store.CheckFormat(settings.Format)
}

// prepare makes whatever is missing. Any number of nodes may do so at once.
func (db *database) prepare(ctx context.Context) error {
	settings, err := db.readSettings(ctx)
	if err != nil {
		return err
	}
	for collection, indexes := range db.indexes() {
		if _, err := collection.Indexes().CreateMany(ctx, indexes); err != nil {
			return err
		}
	}
	if settings.Format == 0 {
		mark := bson.M{"$max": bson.M{"format": store.FormatVersion}}
		if _, err := db.settings.UpdateOne(ctx, theSettings, mark, options.UpdateOne().SetUpsert(true)); err != nil {
			return err
		}
	}
	_, err = db.setClock(ctx)
	return err
}

// inSession runs work so that each durable read in it sees all that the writes before it saw, even
// across an election. MongoDB acknowledges a write that changed nothing only once what it saw is
// durable too, so such a read can safely explain why a write missed.
func (db *database) inSession(ctx context.Context, work func(context.Context) error) error {
	return db.client.UseSessionWithOptions(ctx, options.Session().SetCausalConsistency(true), work)
}
