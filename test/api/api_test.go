// Package api tests the HTTP interface of the built binary. Every reply that a test gets through
// a service's clients is also checked against the OpenAPI file.
package api

import (
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	shopSecret    = "shop-s3cret-0123456789"
	rotatedSecret = "shop-next-s3cret-0123456789"
	otherSecret   = "newsletter-s3cret-0123456789"
	adminSecret   = "admin-s3cret-0123456789"

	unknownID = "01900000-0000-7000-8000-000000000000"
)

// later makes a message wait.
var later = harness.Object{"scheduled_at": "2099-01-05T09:00:00Z"}

// service is a server with keys, its relay, and a client for each key.
type service struct {
	*harness.Server
	relay              *relaytest.Relay
	shop, other, admin harness.Client
}

func start(t *testing.T, flags ...string) service {
	t.Helper()
	t.Parallel()
	return launch(t, flags...)
}

func launch(t *testing.T, flags ...string) service {
	t.Helper()
	s := service{relay: relaytest.Start(t, relaytest.Options{Addr: harness.Address(t)})}
	s.Server = harness.StartServer(t, append(flags, "--smtp-url", s.relay.URL(), "--admin-key", adminSecret,
		"--api-key", "shop:"+shopSecret, "--api-key", "shop:"+rotatedSecret, "--api-key", "newsletter:"+otherSecret)...)
	s.Client = checked(t, s.Client)
	s.shop, s.other, s.admin = s.WithKey(shopSecret), s.WithKey(otherSecret), s.WithKey(adminSecret)
	return s
}

// onEachStore runs a test against a service on SQLite and one on MongoDB.
func onEachStore(t *testing.T, test func(*testing.T, service), flags ...string) {
	t.Helper()
	harness.EachStore(t, func(t *testing.T, store harness.Store) { test(t, launch(t, store.Flags(flags...)...)) })
}

func draft(subject string, extras ...harness.Object) harness.Object {
	d := harness.Draft(subject)
	for _, extra := range extras {
		maps.Copy(d, extra)
	}
	return d
}

// finish sends a message and waits for its final status.
func finish(t *testing.T, c harness.Client, d harness.Object, status string) harness.Message {
	t.Helper()
	m := harness.Decode[harness.Message](t, c.Post(t, "/v1/messages?wait=50s", d).Want(t, http.StatusOK))
	if m.Status != status {
		t.Fatalf("the message is %s, want %s: %+v", m.Status, status, m)
	}
	return m
}

func wantProblem(t *testing.T, reply harness.Reply, status int, code string, fields ...string) {
	t.Helper()
	problem := harness.Decode[harness.Problem](t, reply.Want(t, status))
	var got []string
	for _, e := range problem.Errors {
		got = append(got, e.Field)
	}
	if problem.Code != code || problem.Status != status || !slices.Equal(got, fields) {
		t.Errorf("%v, want the code %s and faults in %q", reply, code, fields)
	}
}

func list(t *testing.T, c harness.Client, query string) harness.Page {
	t.Helper()
	return harness.Decode[harness.Page](t, c.Get(t, "/v1/messages?"+query).Want(t, http.StatusOK))
}

// wantListed checks the subjects that a search finds, newest first.
func wantListed(t *testing.T, c harness.Client, query string, want ...string) {
	t.Helper()
	var got []string
	for _, m := range list(t, c, query).Messages {
		got = append(got, m.Subject)
	}
	if !slices.Equal(got, want) {
		t.Errorf("?%s lists %q, want %q", query, got, want)
	}
}

func wantCount(t *testing.T, c harness.Client, bulkCall string, count int, more bool) {
	t.Helper()
	reply := c.Post(t, "/v1/messages/"+bulkCall, nil).Want(t, http.StatusOK)
	got := harness.Decode[struct {
		Count int
		More  bool
	}](t, reply)
	if got.Count != count || got.More != more {
		t.Errorf("%v, want a count of %d and more %v", reply, count, more)
	}
}

type batchResult struct {
	Message *harness.Message
	Error   *harness.Problem
}

func sendBatch(t *testing.T, c harness.Client, drafts []harness.Object) ([]batchResult, harness.Reply) {
	t.Helper()
	reply := c.Post(t, "/v1/messages/batch", drafts).Want(t, http.StatusOK)
	results := harness.Decode[struct{ Results []batchResult }](t, reply).Results
	if len(results) != len(drafts) {
		t.Fatalf("%v, want %d results", reply, len(drafts))
	}
	return results, reply
}
