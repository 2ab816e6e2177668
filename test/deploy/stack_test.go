package deploy

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/smtp"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/harness"
)

var nodeNames = []string{"node-a", "node-b"}

// stack is the compose file's services as processes on loopback, less Grafana, and with a test
// relay for Mailpit.
type stack struct {
	services map[string]service
	// addresses maps each host and port in the shipped files to the one that stands in for it.
	addresses map[string]string

	mongo    *harness.ReplicaSet
	relay    *relaytest.Relay
	receiver *harness.Receiver
	nodes    []*harness.Server
	haproxy  *harness.Process
	// front and frontSMTP are HAProxy's addresses.
	front, prometheus harness.Client
	frontSMTP         string
}

func startStack(t *testing.T) *stack {
	t.Helper()
	s := &stack{
		services: composeServices(t),
		receiver: harness.StartReceiver(t),
		mongo:    harness.StartReplicaSet(t, 1),
		relay:    relaytest.Start(t, relaytest.Options{Script: relaytest.Refuse("nobody@example.org", "550 5.1.1 no such user")}),
	}
	s.addresses = map[string]string{"mongo:27017": s.mongo.Members[0].Address, "mailpit:1025": s.relay.Addr()}
	for _, name := range nodeNames {
		s.nodes = append(s.nodes, s.startNode(t, name))
	}
	s.startHAProxy(t)
	s.startPrometheus(t)
	return s
}

var hostAndPort = regexp.MustCompile(`[\w.-]+:\d{2,5}\b`)

// onLoopback moves every address in a setting, and refuses one that it does not know, so that
// nothing is ever dialled but this test's own programs.
func (s *stack) onLoopback(t *testing.T, text string) string {
	t.Helper()
	return hostAndPort.ReplaceAllStringFunc(text, func(address string) string {
		local, known := s.addresses[address]
		if !known {
			t.Fatalf("%s is no address of the stack", address)
		}
		return local
	})
}

func (s *stack) settingsFile(t *testing.T, node string) string {
	t.Helper()
	return readFile(t, s.services[node].mounted(t, s.services[node].Environment["MENSAJERO_CONFIG"]))
}

// startNode runs the binary with the image's environment and the service's, then its health check.
func (s *stack) startNode(t *testing.T, name string) *harness.Server {
	t.Helper()
	address := harness.Address(t)
	var env []string
	for _, variable := range instructions(t, "ENV") {
		if port, ok := strings.CutPrefix(variable, "MENSAJERO_LISTEN=0.0.0.0:"); ok {
			s.addresses[name+":"+port] = address
			variable = "MENSAJERO_LISTEN=" + address
		}
		env = append(env, strings.Replace(variable, "=/data", "="+t.TempDir(), 1))
	}
	s.addresses[name+":2525"] = harness.Address(t)
	s.addresses["0.0.0.0:2525"] = s.addresses[name+":2525"]
	for variable, value := range s.services[name].Environment {
		if value = s.onLoopback(t, value); variable == "MENSAJERO_CONFIG" {
			// The stack has no webhook, and an alert and some panels need one.
			value = harness.File(t, s.onLoopback(t, s.settingsFile(t, name))+"webhooks:\n"+s.receiver.Entry("shop"))
		}
		env = append(env, variable+"="+value)
	}
	node := harness.LaunchServer(t, harness.Command{Args: s.services[name].Command, Env: env})
	node.AwaitReady()
	node.AwaitLog("the store is up")
	if strings.Contains(node.Stderr(), "not a setting") {
		t.Errorf("%s is given a variable that it does not know", name)
	}

	probe := s.services[name].Healthcheck.Test
	if result := harness.Run(t, harness.Command{Path: harness.Binary(t), Args: probe[2:], Env: env}); result.ExitCode != 0 || probe[1] != "mensajero" {
		t.Errorf("%s: %v gave %+v", name, probe, result)
	}
	return node
}

func (s *stack) startHAProxy(t *testing.T) {
	t.Helper()
	proxy, address := s.services["haproxy"], harness.Address(t)
	s.addresses[fmt.Sprint("0.0.0.0:", proxy.Ports[0].Target)] = address
	s.frontSMTP = harness.Address(t)
	s.addresses[fmt.Sprint("0.0.0.0:", proxy.Ports[1].Target)] = s.frontSMTP
	// No server has a name any more, so this stand-in for Docker's name server is never asked.
	names, err := net.ListenPacket("udp", "127.0.0.1:0")
	harness.Must(t, err)
	t.Cleanup(func() { _ = names.Close() })
	s.addresses["127.0.0.11:53"] = names.LocalAddr().String()

	settings := s.onLoopback(t, readFile(t, proxy.mounted(t, "/usr/local/etc/haproxy/haproxy.cfg")))
	file := writeFile(t, t.TempDir(), "haproxy.cfg", settings)
	succeed(t, "haproxy", "-c", "-dW", "-f", file)
	s.haproxy = harness.Start(t, harness.Command{Path: harness.Program(t, "haproxy"), Args: []string{"-db", "-f", file}})
	s.front = harness.NewClient(t, "http://"+address)
	s.haproxy.Await("HAProxy to find a node", func() error { return s.front.Probe("/readyz", http.StatusOK) })
}

func (s *stack) startPrometheus(t *testing.T) {
	t.Helper()
	dir, address := t.TempDir(), harness.Address(t)
	file := func(name string) string {
		return readFile(t, s.services["prometheus"].mounted(t, "/etc/prometheus/"+name))
	}
	writeFile(t, dir, "alerts.yml", file("alerts.yml"))
	settings := strings.Replace(s.onLoopback(t, file("prometheus.yml")), "scrape_interval: 5s", "scrape_interval: 1s", 1)
	process := harness.Start(t, harness.Command{Path: harness.Program(t, "prometheus"), Args: []string{
		"--config.file", writeFile(t, dir, "prometheus.yml", settings), "--storage.tsdb.path", t.TempDir(), "--web.listen-address", address,
	}})
	s.prometheus = harness.NewClient(t, "http://"+address)
	process.Await("Prometheus to be ready", func() error { return s.prometheus.Probe("/-/ready", http.StatusOK) })
}

// TestTheStack shares one stack between its steps, of which the last two take it apart.
func TestTheStack(t *testing.T) {
	t.Parallel()
	s := startStack(t)
	var settings struct {
		AdminKey string `yaml:"admin-key"`
		Keys     map[string]struct{ Secrets []string }
	}
	harness.Must(t, yaml.Unmarshal([]byte(s.settingsFile(t, "node-a")), &settings))
	key := settings.Keys["demo"].Secrets[0]
	app, admin := s.front.WithKey(key), s.front.WithKey(settings.AdminKey)
	draft := harness.Object{"to": "ana@example.org", "subject": "Hello", "text": "It works."}

	t.Run("HAProxy spreads mail over both nodes", func(t *testing.T) {
		s.front.Post(t, "/v1/messages", draft).Want(t, http.StatusUnauthorized)
		for _, path := range []string{"/metrics", "/metrics/", "//metrics", "/assets/../metrics"} {
			s.front.Get(t, path).Want(t, http.StatusNotFound)
		}
		events := admin.Stream(t, "/v1/events")
		var takers []string
		harness.Eventually(t, "each node to take a message, and the stream to tell", func() error {
			takers = append(takers, app.AwaitStatus(t, app.Send(t, draft).ID, "sent").History[0].Node)
			if !slices.Contains(takers, nodeNames[0]) || !slices.Contains(takers, nodeNames[1]) || len(events.Events()) == 0 {
				return fmt.Errorf("taken by %v, with events %v", takers, events.Events())
			}
			return nil
		})
	})
	sendBySMTP := func(secret string) error {
		mail := "From: cron@example.com\r\nSubject: By SMTP\r\n\r\nIt works.\r\n"
		return smtp.SendMail(s.frontSMTP, smtp.PlainAuth("", "any", secret, "127.0.0.1"), "cron@example.com", []string{"smtp@example.org"}, []byte(mail))
	}
	t.Run("SMTP reaches both nodes, with a sender's key", func(t *testing.T) {
		if err := sendBySMTP(settings.Keys["support"].Secrets[0]); err == nil {
			t.Error("a viewer sent mail")
		}
		takers := map[string]bool{}
		for range s.nodes {
			harness.Must(t, sendBySMTP(key))
		}
		for _, m := range harness.Decode[harness.Page](t, app.Get(t, "/v1/messages?address=smtp@example.org")).Messages {
			takers[app.AwaitStatus(t, m.ID, "sent").History[0].Node] = true
		}
		if len(takers) != len(s.nodes) {
			t.Errorf("taken by %v", takers)
		}
	})
	t.Run("every dashboard query has data", func(t *testing.T) { s.testDashboard(t, app) })
	t.Run("the alerts read series that exist", s.testAlertSeries)
	t.Run("requests avoid a node that has stopped", func(t *testing.T) {
		if code := s.nodes[0].Stop(); code != 0 {
			t.Errorf("exit code %d, want 0", code)
		}
		for range 2 * len(s.nodes) {
			app.Send(t, draft)
			harness.Must(t, sendBySMTP(key))
		}
	})
	t.Run("with no node ready the console is still served", func(t *testing.T) {
		s.mongo.Members[0].Kill()
		harness.Eventually(t, "HAProxy to find no node ready", func() error {
			if !strings.Contains(s.haproxy.Output(), "backend ready has no server available") {
				return errors.New("it has not said so")
			}
			return nil
		})
		s.front.Get(t, "/").Want(t, http.StatusOK)
	})
}
