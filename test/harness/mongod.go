package harness

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// Mongod is a running mongod. Kill, Freeze and Thaw come from its Process.
type Mongod struct {
	*Process
	// Address is 127.0.0.1:port.
	Address string
}

var sharedMongod once[*Mongod]

// MongoURI names a new database on a standalone mongod that the package's tests share. A test that
// disturbs the server needs its own, from StartMongod.
func MongoURI(t TB) string {
	t.Helper()
	Program(t, "mongod") // Skip this test, rather than fail the shared scope.
	return sharedMongod.get(t, func(t TB) *Mongod { return StartMongod(t) }).NewURI()
}

// StartMongod starts a standalone mongod with a small cache, and waits until it listens.
func StartMongod(t TB, flags ...string) *Mongod {
	t.Helper()
	m := launchMongod(t, flags)
	m.AwaitListening(m.Address)
	return m
}

func launchMongod(t TB, flags []string) *Mongod {
	t.Helper()
	path, port := Program(t, "mongod"), Port(t)
	args := []string{
		"--bind_ip", "127.0.0.1", "--port", strconv.Itoa(port), "--dbpath", t.TempDir(),
		"--nounixsocket", "--quiet", "--setParameter", "diagnosticDataCollectionEnabled=false",
	}
	if !slices.Contains(flags, "--wiredTigerCacheSizeGB") {
		args = append(args, "--wiredTigerCacheSizeGB", "0.25")
	}
	return &Mongod{Process: Start(t, Command{Path: path, Args: append(args, flags...)}), Address: loopback(port)}
}

// NewURI names a database that nothing has used.
func (m *Mongod) NewURI() string { return "mongodb://" + m.Address + "/" + newDatabase() }

func newDatabase() string { return "test_" + rand.Text()[:10] }

// Restart kills mongod if it still runs, starts it on the same port and data, and waits until it listens.
func (m *Mongod) Restart() {
	m.t.Helper()
	m.Process.Restart()
	m.AwaitListening(m.Address)
}

// Admin runs one command on this server's admin database, and returns the reply.
func (m *Mongod) Admin(command bson.D) (bson.Raw, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	client, err := mongo.Connect(options.Client().SetHosts([]string{m.Address}).SetDirect(true))
	if err != nil {
		return nil, err
	}
	defer func() { _ = client.Disconnect(ctx) }()
	return client.Database("admin").RunCommand(ctx, command).Raw()
}
