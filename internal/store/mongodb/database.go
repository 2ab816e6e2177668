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
	"golang.org/x/sync/semaphore"

	"github.com/mensajero/mensajero/internal/store"
)

// database is a client and the collections.
type database struct {
	client   *mongo.Client
	server   greeting
	clock    clock
	steps    []step
	damage   *store.DamageLog
	importer bool
	// sweepsNewestFirst is drawn by lot whenever a write loses to another node's. Two nodes that sweep
	// at once soon work from opposite ends, and no longer in each other's way.
	sweepsNewestFirst atomic.Bool
	// raceLostAt is when a claim last found messages taken by another node, or nil.
	raceLostAt atomic.Pointer[time.Time]

	messages, chunks, checks, nodes, settings *mongo.Collection
	// durable is messages as a majority has it: what is read there is never rolled back.
	durable *mongo.Collection
	// feed is read from a majority too.
	feed   *mongo.Collection
	marker marker
	// process is the run of a standalone server that was last seen.
	process atomic.Pointer[bson.ObjectID]

	sessions *sessionPool
	// turns keeps this node's renewals from its outcomes. Both write the oldest claims, and a transaction that
	// meets another is repeated without one, which is so slow that more claims need renewing.
	turns *semaphore.Weighted
	// obstructed is set while the log's last word is that transactions cannot be used.
	obstructed atomic.Bool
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
		feed:     db.Collection("feed", options.Collection().SetReadConcern(readconcern.Majority())),
		chunks:   db.Collection("content_chunks"),
		checks:   db.Collection("content_checks"),
		nodes:    db.Collection("nodes"),
		settings: db.Collection("settings"),
		sessions: newSessionPool(),
		turns:    semaphore.NewWeighted(allTurns),
	}
}

// collection returns a collection by name, with the write concern that makes its writes durable.
func (db *database) collection(name string) *mongo.Collection {
	return db.messages.Database().Collection(name)
}

// settingsDocument is the one document of settings.
type settingsDocument struct {
	Format int  `bson:"format"`
	Paused bool `bson:"paused"`
	// Migrations names the steps that the database has.
	Migrations []string `bson:"migrations"`
	// OldNodeAt is the latest heartbeat that was seen of a node of the previous release.
	OldNodeAt time.Time `bson:"old_node_at"`
	// FeedStart is the position up to which the feed has been trimmed.
	FeedStart store.Position `bson:"feed_start"`
	Import    Import         `bson:"import"`
}

var theSettings = bson.M{"_id": "store"}

// readSettings refuses a newer format and an unfinished copy. The format is 0 in a database that
// nothing has prepared.
func (db *database) readSettings(ctx context.Context) (settings settingsDocument, err error) {
	if err := db.settings.FindOne(ctx, theSettings).Decode(&settings); err != nil && !errors.Is(err, mongo.ErrNoDocuments) {
		return settings, err
	}
	if settings.Import.ID != "" && !settings.Import.Finished && !db.importer {
		return settings, errImporting
	}
	return settings, store.CheckFormat(settings.Format)
}

// changeSettings applies an update, which is a document of operators or a pipeline.
func (db *database) changeSettings(ctx context.Context, update any) error {
	_, err := db.settings.UpdateOne(ctx, theSettings, update, options.UpdateOne().SetUpsert(true))
	return err
}

// inSession runs work so that each durable read in it sees all that the writes before it saw, even
// across an election. MongoDB acknowledges a write that changed nothing only once what it saw is
// durable too, so such a read can safely explain why a write missed.
func (db *database) inSession(ctx context.Context, work func(context.Context) error) error {
	return db.client.UseSessionWithOptions(ctx, options.Session().SetCausalConsistency(true), work)
}
