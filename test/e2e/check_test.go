package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/harness"
)

func TestCheckWorksBesideARunningServer(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		server := harness.StartServer(t, store.Flags()...)

		result := run(t, slices.Concat([]string{"check", "--to", "ana@example.org"}, server.Command.Args)...)
		wantExit(t, result, 0)
		wantIn(t, result.Stdout, "ok    store", "ok    relay inbox", "not delivered")

		server.AwaitStatus(t, server.Send(t, harness.Draft("Unharmed")).ID, "sent")
		wantExit(t, run(t, append([]string{"health"}, server.Command.Args...)...), 0)
	})
}

func TestCheckLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	wantExit(t, harness.Run(t, harness.Command{Path: harness.Binary(t), Args: []string{"check"}, Dir: dir}), 0)
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("check left %v (%v)", left, err)
	}
}

func TestCheckSendsATestMailOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	first := relaytest.Start(t, relaytest.Options{TLS: relaytest.StartTLS, User: "shop", Password: "hunter2"})
	second := relaytest.Start(t, relaytest.Options{})
	args := []string{"check", "--smtp-url", first.URL(), "--smtp-url", second.URL()}

	wantExit(t, run(t, args...), 0)
	wantSentence(t, run(t, append(args, "--to", "ana@example.org")...), 1, "--to", "--default-from")
	args = append(args, "--default-from", "shop@example.com")
	wantSentence(t, run(t, append(args, "--to", "ana")...), 1, "--to")
	wantSentence(t, run(t, append(args, "--to", "ana@example.org", "--allow-to", "example.net")...), 1, "--to")
	if sent := first.Count() + second.Count(); sent > 0 {
		t.Fatalf("%d mails were sent", sent)
	}

	wantExit(t, run(t, append(args, "--to", "ana@example.org")...), 0)
	for _, relay := range []*relaytest.Relay{first, second} {
		if mail := relay.Mail(); len(mail) != 1 || mail[0].From != "shop@example.com" || mail[0].To[0] != "ana@example.org" {
			t.Errorf("%s got %+v, want one mail from the shop to Ana", relay.Addr(), mail)
		}
	}
}

func TestCheckReportsEveryFault(t *testing.T) {
	t.Parallel()
	url := func(name string, options relaytest.Options) string {
		return relaytest.Start(t, options).URL("name=" + name)
	}
	result := run(t, "check", "--to", "ana@example.org", "--default-from", "shop@example.com", "--request-timeout", "300ms",
		"--mongo-uri", "mongodb://u:hunter2@"+harness.Address(t),
		"--smtp-url", "smtp://"+harness.Address(t)+"?name=down",
		"--smtp-url", strings.Replace(url("password", relaytest.Options{User: "shop", Password: "right"}), ":right@", ":hunter2@", 1),
		"--smtp-url", url("expired", relaytest.Options{TLS: relaytest.ImplicitTLS, ExpiredCertificate: true}),
		"--smtp-url", url("refuses", relaytest.Options{Script: relaytest.Refuse("ana@example.org", "550 5.7.1 relaying denied")}),
		"--smtp-url", url("good", relaytest.Options{}),
	)
	wantExit(t, result, 1)
	wantIn(t, result.Stderr, "5 of 6 checks failed")
	wantNotIn(t, result.Stdout+result.Stderr, "hunter2")

	lines := strings.Split(result.Stdout, "\n")
	for i, parts := range [][]string{
		{"FAIL  store", "--mongo-uri"},
		{"FAIL  relay down", "refused"},
		{"FAIL  relay password", "535", "password"},
		{"FAIL  relay expired", "certificate"},
		{"FAIL  relay refuses", "550 5.7.1 relaying denied"},
		{"ok    relay good", "250"},
	} {
		wantIn(t, lines[i], parts...)
	}
}
