//go:build chaos && linux

package soak_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/mensajero/mensajero/test/audit"
	"github.com/mensajero/mensajero/test/harness"
)

// lease is long enough that most mail needs no renewal, even from a replica set that shares two cores with
// its nodes. With a shorter one, renewals crowd out the other writes.
const lease = 10 * time.Second

// bound is one figure of a quota or a limit.
type bound struct {
	most   int
	window time.Duration
}

// The key digest sends through a relay with this quota, and the key alerts has this limit. Both always have
// more mail than that. The minute's figure is soon spent, as blocks of a second's cost a replica set many writes.
var (
	quota = [2]bound{{100, time.Second}, {600, time.Minute}}
	limit = [2]bound{{20, time.Second}, {120, time.Minute}}
)

func written(bounds [2]bound) string { return fmt.Sprintf("%d/s,%d/m", bounds[0].most, bounds[1].most) }

type node struct {
	*harness.Server
	name, smtp string
	admin      harness.Client
}

// service is the nodes, and all that they depend on.
type service struct {
	t     *testing.T
	books *audit.Books
	nodes []*node
	store harness.Store
	// set is nil on SQLite.
	set      *harness.ReplicaSet
	relays   *relays
	receiver *harness.Receiver

	retention time.Duration
	file      string
	// round and limited are what the settings file says now.
	round   int
	limited bool
}

func startService(t *testing.T, onMongoDB bool) *service {
	s := &service{t: t, store: harness.SQLite(t), retention: audit.Size(t, 30*time.Second, time.Minute), file: harness.File(t, ""), limited: true}
	s.books = audit.NewBooks(s.retention)
	s.relays, s.receiver = startRelays(t, s.books), harness.StartReceiver(t)
	s.receiver.SetAnswering(s.takeEvent)
	names := []string{"a"}
	if onMongoDB {
		s.startReplicaSet()
		names = append(names, "b", "c")
	}
	s.writeSettings()
	for _, name := range names {
		n := &node{name: name, smtp: harness.Address(t)}
		n.Server = harness.LaunchServer(t, harness.Command{Args: s.store.Flags("--config", s.file, "--node", name, "--smtp-listen", n.smtp)})
		n.admin = n.WithKey("admin")
		s.nodes = append(s.nodes, n)
	}
	for _, n := range s.nodes {
		n.AwaitReady()
	}
	// A new webhook starts at the present, which must be before the first message.
	harness.Eventually(t, "a node to serve the webhook", func() error {
		if hook := s.nodes[0].admin.Webhooks(t)["audit"]; hook.Node == "" {
			return fmt.Errorf("it is %+v", hook)
		}
		return nil
	})
	return s
}

// frugal spares three mongods on one machine some work. It changes nothing about what is durable or visible.
var frugal = []string{
	"--slowms", "2000", "--networkMessageCompressors", "disabled",
	"--wiredTigerJournalCompressor", "none", "--wiredTigerCollectionBlockCompressor", "none",
	"--setParameter", "minSnapshotHistoryWindowInSeconds=5", "--setParameter", "internalQueryExecYieldPeriodMS=500",
	"--setParameter", "replWriterThreadCount=1", "--setParameter", "oplogBatchDelayMillis=20",
}

// startReplicaSet lets a member that was killed come back quickly, and find what it missed still in the oplog.
func (s *service) startReplicaSet() {
	s.set = harness.StartReplicaSet(s.t, 3, slices.Concat(frugal, []string{"--wiredTigerCacheSizeGB", "1", "--syncdelay", "20", "--setParameter", "enableTestCommands=1"})...)
	for _, member := range s.set.Members {
		harness.Eventually(s.t, "a larger oplog", func() error {
			_, err := member.Admin(bson.D{{Key: "replSetResizeOplog", Value: 1}, {Key: "size", Value: 2000.0}})
			return err
		})
	}
	s.store.MongoURI = s.set.NewURI()
}

// takeEvent answers for the webhook's receiver, which then keeps nothing itself.
func (s *service) takeEvent(_ http.ResponseWriter, _ *http.Request, event harness.FeedEvent) bool {
	s.books.Saw(audit.Webhook, event)
	return false
}

// writeSettings gives each round another guest key, and other URLs for the relays, which a reload then replaces.
func (s *service) writeSettings() {
	relayQuota, keyLimit := written(quota), written(limit)
	if !s.limited {
		relayQuota, keyLimit = "100000/s", "100000/s"
	}
	ehlo := fmt.Sprintf("ehlo=round%d.example.com", s.round)
	harness.Replace(s.t, s.file, fmt.Sprintf(`admin-key: admin
log-level: warn
lease: %v
retention: %v
feed-retention: %v
request-timeout: 5s
shutdown-timeout: 3s
smtp-timeout: 2s
retry-min: 200ms
retry-max: 1s
smtp-url:
  - %s
  - %s
keys:
  shop: {secrets: [shop], relays: [main]}
  news: {secrets: [news], relays: [main], priority: low}
  scanner: {secrets: [scanner], relays: [main]}
  alerts: {secrets: [alerts], relays: [main], priority: high, keep-content: false, limit: %q}
  digest: {secrets: [digest], relays: [metered]}
  guest%d: {secrets: [guest%[7]d]}
webhooks:
%s...
`, lease, s.retention, 4*s.retention,
		s.relays.main.URL("name=main", "connections=16", "return_path=bounces@back.example.com", ehlo),
		s.relays.metered.URL("name=metered", "quota="+relayQuota, ehlo),
		keyLimit, s.round, s.receiver.Entry("audit")))
	// A reload would wait for a new file to be left alone.
	harness.Must(s.t, os.Chtimes(s.file, time.Time{}, time.Now().Add(-time.Minute)))
}

// reload has every node take the next round's settings.
func (s *service) reload() {
	s.round++
	s.writeSettings()
	for _, n := range s.nodes {
		s.tell(n, "/v1/reload", http.StatusOK)
	}
}

// tell posts to one of the admin's routes, again after a 503, and wants the status.
func (s *service) tell(n *node, path string, status int) {
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		reply, err := n.admin.Try(s.t.Context(), http.MethodPost, path, nil)
		switch {
		case err != nil:
			s.t.Errorf("node %s: %v", n.name, err)
		case reply.Status == http.StatusServiceUnavailable && time.Since(began) < harness.Patience:
			continue
		case reply.Status != status:
			s.t.Errorf("node %s: %v, want %d", n.name, reply, status)
		}
		return
	}
}

func (s *service) stop(n *node) {
	if code := n.Stop(); code != 0 {
		s.t.Errorf("node %s: exit code %d after SIGTERM, want 0", n.name, code)
	}
}

func (s *service) admins() (clients []harness.Client) {
	for _, n := range s.nodes {
		clients = append(clients, n.admin)
	}
	return clients
}

// describeNodes prints what the nodes say of themselves, for a run that is stuck.
func (s *service) describeNodes() {
	for _, n := range s.nodes {
		for _, path := range []string{"/v1/monitor", "/v1/webhooks"} {
			reply, err := n.admin.Try(s.t.Context(), http.MethodGet, path, nil)
			s.t.Logf("node %s, %s: %.8000s (error: %v)", n.name, path, reply.Body, err)
		}
	}
}

// keepLogs copies the programs' output to a folder that outlasts the test.
func (s *service) keepLogs() {
	dir, err := os.MkdirTemp("", "mensajero-soak-")
	harness.Must(s.t, err)
	logs := map[string]*harness.Process{}
	for _, n := range s.nodes {
		logs["node-"+n.name] = n.Process
	}
	if s.set != nil {
		for _, member := range s.set.Members {
			logs["mongod-"+strings.TrimPrefix(member.Address, "127.0.0.1:")] = member.Process
		}
	}
	for name, process := range logs {
		harness.Must(s.t, os.WriteFile(filepath.Join(dir, name+".log"), []byte(process.Output()), 0o600))
	}
	s.t.Logf("the whole logs are in %s", dir)
}
