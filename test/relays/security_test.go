package relays_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/harness"
)

const password = "hush-hush"

// keepsSecrets stops the server, so that its log is whole.
func keepsSecrets(t *testing.T, server *harness.Server, secrets ...string) {
	t.Helper()
	shown := map[string]string{}
	for _, path := range []string{"/v1/monitor", "/v1/monitor/notification", "/v1/monitor/supervision", "/v1/messages", "/metrics"} {
		shown[path] = string(server.Get(t, path).Want(t, http.StatusOK).Body)
	}
	server.Stop()
	shown["the log"] = server.Output()
	for where, text := range shown {
		for _, secret := range secrets {
			if strings.Contains(text, secret) {
				t.Errorf("%q is in %s:\n%s", secret, where, text)
			}
		}
	}
}

func TestARelayThatCannotBeUsedSafelyShowsWhyAndGetsNoMail(t *testing.T) {
	t.Parallel()
	for reason, c := range map[string]struct {
		options  relaytest.Options
		old, now string
	}{
		"certificate has expired": {options: relaytest.Options{TLS: relaytest.StartTLS, ExpiredCertificate: true}},
		"535 5.7.8":               {relaytest.Options{TLS: relaytest.StartTLS}, password, password + "2"},
		"use smtps://":            {relaytest.Options{TLS: relaytest.ImplicitTLS}, "smtps:", "smtp:"},
		"does not offer STARTTLS": {old: "name=", now: "tls=required&name="},
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			c.options.User, c.options.Password = "shop", password
			relay := relaytest.Start(t, c.options)
			server := serve(t, strings.Replace(relay.URL("name=main"), c.old, c.now, 1), "--smtp-timeout", "1s")
			id := server.Send(t, draft(ana)).ID
			awaitFirstRelay(t, server, false, reason)
			if m := server.AwaitStatus(t, id, "queued"); m.Attempts != 0 || relay.Count() != 0 {
				t.Errorf("the relay has %d messages: %+v", relay.Count(), m)
			}
			keepsSecrets(t, server, password)
		})
	}
}

func TestARelayWithOnlyLoginAfterStartTLSInLowerCase(t *testing.T) {
	t.Parallel()
	relay := relaytest.Start(t, relaytest.Options{
		TLS: relaytest.StartTLS, User: "shop@example.com", Password: "a/b@c#d", Mechanisms: []string{"LOGIN"}, LowerCase: true,
	})
	server := serve(t, relay.URL())
	sentAtOnce(t, server, relay, server.Send(t, draft(ana)).ID)
}

func TestARevokedTokenIsReplacedAtNoCost(t *testing.T) {
	t.Parallel()
	tokens := relaytest.StartTokenServer(t, 3600)
	relay := relaytest.Start(t, tokens.Options("shop@example.com"))
	server := serve(t, relay.URL(tokens.Parameters(), "refresh_token="+relaytest.FirstRefreshToken, "connections=1"))
	sentAtOnce(t, server, relay, sendAll(t, server, 10, ana)...)

	tokens.Revoke()
	relay.SetScript(answer("MAIL", "451 4.7.0 Session expired").Times(1))
	sentAtOnce(t, server, relay, sendAll(t, server, 10, ana)...)
	if tokens.Issued() != 2 {
		t.Errorf("%d tokens were issued", tokens.Issued())
	}
	keepsSecrets(t, server, relaytest.ClientSecret, "access-1", "refresh-")
}
