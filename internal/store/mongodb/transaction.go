package mongodb

import (
	"context"
	"errors"
	"math"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
)

const (
	codeWriteConflict = 112
	// allTurns is more than the outcomes' transactions, which take one each, ever need at once.
	allTurns = math.MaxInt32
	// turnPatience is how long a renewal waits for them.
	turnPatience = 500 * time.Millisecond
)

var (
	errNoTransaction = errors.New("no session is free for a transaction")
	// errConflict means that another write was at one of the documents, and nothing was written.
	errConflict = errors.New("the transaction met another write")

	durably = options.Transaction().SetWriteConcern(&writeconcern.WriteConcern{W: writeconcern.WCMajority, Journal: new(true)})
)

// transact runs a write in a transaction, which a replica set commits and replicates as one, where
// it would do so for each document. Nothing relies on its being atomic.
//
// After an error the write may or may not have been committed, so it must be one that its caller can
// repeat without a transaction. That repeat cannot be overtaken: a commit is sent only once the
// transaction holds its documents, and other writes to them wait for it to end.
func (db *database) transact(ctx context.Context, write func(context.Context) error) error {
	session := db.sessions.take()
	if session == nil {
		return errNoTransaction
	}
	// The session is doubtful unless shown otherwise, so that a panic leaves no transaction open.
	home := db.sessions.doubtful
	defer func() {
		if session.TransactionRunning() {
			_ = session.AbortTransaction(ctx) // The driver reports no failure of this.
		}
		home <- session
	}()

	err := session.StartTransaction(durably)
	if err == nil {
		err = write(mongo.NewSessionContext(ctx, session))
	}
	if err == nil {
		err = session.CommitTransaction(ctx)
	}
	switch {
	case err == nil:
		home = db.sessions.idle
	case hasCode(err, codeWriteConflict): // The server has aborted it.
		home, err = db.sessions.idle, errConflict
	default:
		// The driver aborts nothing once it has tried to commit. The next heartbeat does this again.
		_ = db.endSessions(ctx, session.ID())
	}
	return err
}

// transactBesideOutcomes is transact, once no renewal is under way.
func (db *database) transactBesideOutcomes(ctx context.Context, write func(context.Context) error) error {
	if err := db.turns.Acquire(ctx, 1); err != nil {
		return err
	}
	defer db.turns.Release(1)
	return db.transact(ctx, write)
}

// transactBetweenOutcomes is transact, while this node has no transaction of outcomes open. It returns
// errConflict if those that are open outlast turnPatience.
func (db *database) transactBetweenOutcomes(ctx context.Context, write func(context.Context) error) error {
	waiting, cancel := context.WithTimeout(ctx, turnPatience)
	defer cancel()
	if db.turns.Acquire(waiting, allTurns) != nil {
		return errConflict
	}
	defer db.turns.Release(allTurns)
	return db.transact(ctx, write)
}
