package cluster_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/connstring"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/audit"
	"github.com/mensajero/mensajero/test/harness"
)

// A node is struck after it has written outcomes in a transaction, and before it commits them. The
// steps share one replica set, which never ends a transaction by itself, so only the nodes can.
func TestFaultsBetweenWriteAndCommit(t *testing.T) {
	t.Parallel()
	set := harness.StartReplicaSet(t, 3, "--setParameter", "enableTestCommands=1", "--setParameter", "transactionLifetimeLimitSeconds=3600")
	const lease = 3 * lease // No other claim may lapse merely because the machine is busy.
	three, one := layout{names: names, connections: 16}, layout{names: names[:1], connections: 16}

	for _, fault := range []commitFault{
		{"killed", three, node.Kill, func(node) {}},
		{"frozen", three, node.Freeze, node.Thaw},
		{"the only node is killed and comes back", one, func(n node) { n.Restart(); n.AwaitReady() }, func(node) {}},
	} {
		// From outside, a renewal's transaction or a passing write looks like a transaction of outcomes.
		// The fault then misses, since the outcome is recorded all the same, and another round is needed.
		const rounds = 3
		again := true
		for round := 0; again && round < rounds; round++ {
			again = false
			t.Run(fault.name, func(t *testing.T) { again = !fault.hits(t, set, lease) })
		}
		if again {
			t.Errorf("%s: in %d rounds, the transaction's message was never interrupted", fault.name, rounds)
		}
	}

	t.Run("an election", func(t *testing.T) {
		uri := set.NewURI()
		// No lease lapses, so each outcome must be recorded by the node that heard it.
		c := three.start(t, uri, "--lease", "1h")
		c.load.During(audit.Size(t, 100, 5000), func() {
			primary := set.Primary()
			open := c.holdCommit(t, primary, uri)
			primary.Kill()
			c.nodes[1].AwaitStatus(t, open.id, "sent")
		})
		c.load.AuditExactlyOnce(c.relay.Relay)
	})
}

// commitFault befalls the first node while it has a transaction open.
type commitFault struct {
	name   string
	layout layout
	// strike comes while the transaction is open, and mend once its messages have gone out.
	strike, mend func(node)
}

// hits audits a new cluster through the fault, and reports whether the fault cost the node an outcome.
func (f commitFault) hits(t *testing.T, set *harness.ReplicaSet, lease time.Duration) (hit bool) {
	uri := set.NewURI()
	c := f.layout.start(t, uri, "--lease", lease.String())
	victim, witness := c.nodes[0], c.nodes[len(c.nodes)-1]
	c.load.During(audit.Size(t, 100, 5000), func() {
		open := c.holdCommit(t, set.Primary(), uri)
		struck := time.Now()
		f.strike(victim)
		// A commit of the struck node may still be on its way, so commits stay barred until the
		// transaction has ended. A node that has come back needs them at once.
		if len(c.nodes) == 1 {
			open.allowCommits()
		}
		harness.Must(t, open.write(t.Context()))
		open.allowCommits()
		audit.AtMost(t, "from the fault until a write to its message went through", time.Since(struck), 4*time.Second)
		m := witness.AwaitStatus(t, open.id, "sent")
		if hit = len(m.Entries("interrupted")) > 0; !hit {
			t.Logf("the fault missed a message with history %+v", m.History)
		}
		audit.AtMost(t, "from the fault until its message was sent", time.Since(struck), 2*lease+3*time.Second)
		f.mend(victim)
	})
	c.load.Audit(c.relay.Relay)
	return hit
}

// openTransaction is one that has written a message's outcome, and cannot commit.
type openTransaction struct {
	id           string
	messages     *mongo.Collection
	allowCommits func()
}

// write changes the message as any writer would, waiting for the transaction to end.
func (o openTransaction) write(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, harness.Patience)
	defer cancel()
	_, err := o.messages.UpdateByID(ctx, o.id, bson.M{"$set": bson.M{"probe": true}})
	return err
}

// holdCommit returns once the first node has a transaction of outcomes open. The primary turns that
// node's commits away, with an error on which the driver keeps trying.
func (c cluster) holdCommit(t *testing.T, primary *harness.Mongod, uri string) openTransaction {
	t.Helper()
	setFailPoint := func(mode string) {
		const exceededTimeLimit = 262
		_, err := primary.Admin(bson.D{{Key: "configureFailPoint", Value: "failCommand"}, {Key: "mode", Value: mode}, {Key: "data", Value: bson.M{
			"failCommands": bson.A{"commitTransaction"}, "appName": c.nodes[0].name, "errorCode": exceededTimeLimit,
			"errorLabels": bson.A{"RetryableWriteError"}, "blockConnection": true, "blockTimeMS": 100,
		}}})
		harness.Must(t, err)
	}
	open := openTransaction{messages: messagesAt(t, uri), allowCommits: func() { setFailPoint("off") }}

	// Outcomes go without a transaction if they are few, or meet a renewal. Then another round is needed.
	harness.Eventually(t, "outcomes to go in a transaction", func() error {
		held, release := c.holdAll(t, c.nodes[0])
		setFailPoint("alwaysOn")
		release()
		harness.Eventually(t, "the outcomes to be written", func() (err error) {
			open.id, err = lockedClaim(t.Context(), open.messages, held)
			return err
		})
		if open.id == "" {
			open.allowCommits()
			return errors.New("all were committed")
		}
		return nil
	})
	return open
}

// holdAll returns once the relay has left a mail unanswered on each of a node's connections. It
// returns those mails, end to end.
func (c cluster) holdAll(t *testing.T, n node) (mail []byte, release func()) {
	t.Helper()
	arrived, gate := make(chan []byte, c.connections), make(chan struct{})
	release = sync.OnceFunc(func() {
		c.relay.trap.Store(nil)
		close(gate)
	})
	t.Cleanup(release)
	c.relay.trap.Store(new(relaytest.Script(func(command relaytest.Command) relaytest.Action {
		if name, _ := c.relay.nodes.Load(command.Connection); command.Verb == relaytest.EndOfData && name == n.name {
			arrived <- slices.Clone(command.Data)
			<-gate
		}
		return relaytest.Action{}
	})))
	for range c.connections {
		select {
		case data := <-arrived:
			mail = append(mail, data...)
		case <-time.After(harness.Patience):
			t.Fatalf("node %s does not use all its connections", n.name)
		}
	}
	return mail, release
}

func messagesAt(t *testing.T, uri string) *mongo.Collection {
	t.Helper()
	client, err := mongo.Connect(options.Client().ApplyURI(uri))
	harness.Must(t, err)
	t.Cleanup(func() { _ = client.Disconnect(context.Background()) })
	parsed, err := connstring.Parse(uri)
	harness.Must(t, err)
	return client.Database(parsed.Database).Collection("messages")
}

// lockedClaim returns a message among the mail that is still sending, and that a transaction has
// locked. It returns an error while any is sending and none is locked.
func lockedClaim(ctx context.Context, messages *mongo.Collection, mail []byte) (string, error) {
	var claims []struct {
		ID        string `bson:"_id"`
		MessageID string `bson:"message_id"`
	}
	cursor, err := messages.Find(ctx, bson.M{"status": "sending"})
	if err == nil {
		err = cursor.All(ctx, &claims)
	}
	for _, claim := range claims {
		if bytes.Contains(mail, []byte(claim.MessageID)) {
			if err = errors.New("no claim is locked"); hasOldTransaction(ctx, messages.Database().Client()) && blocked(ctx, messages, claim.ID) {
				return claim.ID, nil
			}
		}
	}
	return "", err
}

// hasOldTransaction reports whether the first node has been trying to commit for a while. A probe that
// came before its write would make that write fall back.
func hasOldTransaction(ctx context.Context, client *mongo.Client) bool {
	cursor, err := client.Database("admin").Aggregate(ctx, []bson.M{
		{"$currentOp": bson.M{"allUsers": true, "idleSessions": true}},
		{"$match": bson.M{"appName": names[0], "transaction.timeOpenMicros": bson.M{"$gt": (500 * time.Millisecond).Microseconds()}}},
	})
	if err != nil {
		return false
	}
	defer cursor.Close(ctx)
	return cursor.Next(ctx)
}

// blocked reports whether a write to a message that is sending meets another. In a transaction, which
// is then given up, it does not wait.
func blocked(ctx context.Context, messages *mongo.Collection, id string) bool {
	const writeConflict = 112
	err := messages.Database().Client().UseSession(ctx, func(ctx context.Context) error {
		if err := mongo.SessionFromContext(ctx).StartTransaction(); err != nil {
			return err
		}
		_, err := messages.UpdateOne(ctx, bson.M{"_id": id, "status": "sending"}, bson.M{"$set": bson.M{"probe": true}})
		return err
	})
	return slices.Contains(mongo.ErrorCodes(err), writeConflict)
}
