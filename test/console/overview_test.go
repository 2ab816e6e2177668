package console_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/harness"
)

func TestOnCallSeesWhyMailWaitsFromAPhone(t *testing.T) {
	t.Parallel()
	server, relay := startWithRelay(t, nil)
	relay.Stop()
	waiting := server.Send(t, draftTo(strings.Repeat("a", 60)+"@example.org", strings.Repeat("Unbroken", 30)))

	b := open(t, server.URL, "net::ERR_")
	b.do(chromedp.EmulateViewport(360, 740))
	const fits = `document.documentElement.scrollWidth <= document.documentElement.clientWidth`
	for _, view := range []struct{ hash, selector, text string }{
		{"#/overview", ".verdict", "relay ses is down"},
		{"#/actors", ".failure", "refused"},
		{"#/messages", ".letter", "Unbroken"},
		{"#/messages/" + waiting.ID, "h1", "Unbroken"},
		{"#/send", "pre", "curl"},
		{"#/", ".reason", "refused"},
	} {
		b.visit(view.hash)
		b.see(view.selector, view.text)
		b.await(fits)
	}

	if err := relay.Restart(); err != nil {
		t.Fatal(err)
	}
	b.see("h1", "Mail is flowing")

	server.Kill()
	b.see("h1", "lost touch")
	server.Restart()
	b.see(".verdict.good", "no relay is down")
}

func TestTheOverviewWarnsOfRefusalsFromARelayThatIsUp(t *testing.T) {
	t.Parallel()
	server, relay := startWithRelay(t, relaytest.Refuse("ana@example.org", "450 4.2.0 later"))
	server.Post(t, "/v1/sending/pause", nil).Want(t, http.StatusOK)
	b := open(t, server.URL)
	b.see(".verdict.warn", "Sending is paused")

	server.Send(t, harness.Draft("Put off"))
	server.Post(t, "/v1/sending/resume", nil).Want(t, http.StatusOK)
	b.see(".verdict.warn", "1 message will be tried again")

	relay.SetScript(relaytest.Refuse("ana@example.org", "550 5.1.1 no such user"))
	server.Send(t, harness.Draft("Refused"))
	b.see(".verdict.warn", "100% of those that finished")
}

func TestTheConsoleFollowsTheSystemsColours(t *testing.T) {
	t.Parallel()
	b := open(t, harness.StartServer(t).URL)
	b.see("h1", "Ready to send")
	const green = `((colour) => Number(colour.match(/\d+/g)[1]))`
	const textOverPage = green + `(getComputedStyle(document.querySelector('h1')).color) - ` + green + `(getComputedStyle(document.documentElement).backgroundColor)`
	for scheme, contrast := range map[string]string{"light": " < -150", "dark": " > 150"} {
		b.do(chromedp.Func(func(ctx context.Context, tab *chromedp.Target) error {
			features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
			_, err := cdp.Call(ctx, tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
			return err
		}))
		b.await(textOverPage + contrast)
	}
}

func TestTheConsoleOpensWithoutAStore(t *testing.T) {
	t.Parallel()
	server := harness.LaunchServer(t, harness.Command{Args: []string{"--mongo-uri", "mongodb://" + harness.Address(t)}})
	b := open(t, server.URL, "503")
	b.see("h1", "The store is down")
	b.see(".tile", "Sent\n–")

	metrics := string(server.Get(t, "/metrics").Want(t, http.StatusOK).Body)
	if !strings.Contains(metrics, "\nmensajero_store_up 0\n") || strings.Contains(metrics, "mensajero_messages{") {
		t.Errorf("want store_up 0 and no counts of the store in:\n%s", metrics)
	}
}

func TestFiguresAddUpBehindALoadBalancer(t *testing.T) {
	t.Parallel()
	database := harness.MongoURI(t)
	var hosts []string
	for name, messages := range map[string]int{"a": 2, "b": 3} {
		node := harness.StartServer(t, "--mongo-uri", database, "--node", name)
		hosts = append(hosts, strings.TrimPrefix(node.URL, "http://"))
		for range messages {
			node.Send(t, harness.Draft("Hello"))
		}
	}
	var turn atomic.Int64
	transport := &http.Transport{DisableKeepAlives: true}
	balancer := httptest.NewServer(http.StripPrefix("/mail", &httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", hosts[turn.Add(1)%2]
		},
	}))
	t.Cleanup(balancer.Close)

	b := open(t, balancer.URL+"/mail/")
	b.see(".figures tr", "Validation\t5\t0")
	b.see(".tile", "Sent\n5")

	b.visit("#/actors?node=b")
	b.see(".chips", "a\nb")
	b.see("h2", "node b")
}
