package relays_test

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/harness"
	"github.com/mensajero/mensajero/test/postfix"
)

func TestMailpitWithStartTLSAndAuth(t *testing.T) {
	t.Parallel()
	ca, users := harness.NewCA(t), filepath.Join(t.TempDir(), "users")
	if err := os.WriteFile(users, []byte("shop:"+password+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	certificate := ca.Issue(t)
	mailpit := harness.StartMailpit(t, "--smtp-tls-cert", certificate.CertFile, "--smtp-tls-key", certificate.KeyFile,
		"--smtp-require-starttls", "--smtp-auth-file", users)
	url := func(password, parameters string) string {
		return "smtp://shop:" + password + "@" + mailpit.SMTPAddress + "?ca_file=" + ca.File + "&" + parameters
	}
	// Mailpit refuses the first relay's password, so the second, which logs in another way, takes over.
	server := serve(t, url("wrong", "name=wrong"), "--smtp-url", url(password, "auth=login"))
	final(t, server, server.Send(t, rich()).ID, "sent: sent/250 sent/250 sent/250")
	awaitFirstRelay(t, server, false, "AUTH PLAIN with 535")

	got := harness.Decode[struct {
		Subject, Username string
		From              struct{ Name string }
		Attachments       []struct{ FileName string }
	}](t, mailpit.API.Get(t, "/api/v1/message/latest").Want(t, http.StatusOK))
	if got.Subject != subject || got.Username != "shop" || got.From.Name != sender || len(got.Attachments) != 1 || got.Attachments[0].FileName != filename {
		t.Errorf("Mailpit shows %+v", got)
	}
	expectRich(t, mailpit.API.Get(t, "/api/v1/message/latest/raw").Want(t, http.StatusOK).Body)
}

func TestPostfix(t *testing.T) {
	t.Parallel()
	const nobody = "nobody@example.org"
	sink := relaytest.Start(t, relaytest.Options{})
	mta := postfix.Start(t, sink.Addr(), 2,
		"smtpd_recipient_restrictions = check_recipient_access inline:{"+nobody+"=REJECT}",
		"smtpd_data_restrictions = reject_unauth_pipelining",
		"smtpd_error_sleep_time = 0")
	address, shared := watchGroups(t, mta.Address)
	server := serve(t, "smtp://"+address+"?connections=1")

	m := final(t, server, server.Send(t, rich()).ID, "sent: sent/250 sent/250 sent/250")
	mentions(t, m.Recipients[0].Reply, "queued as")
	expectRich(t, sink.Wait(t, 1)[0].Data)

	m = final(t, server, server.Send(t, draft(nobody)).ID, "failed rejected: failed/554")
	mentions(t, m.Recipients[0].Reply, "Recipient address rejected")

	// Each refusal counts toward Postfix's limit of 20 errors, at which it hangs up in mid-group.
	const messages = 30
	for _, id := range sendAll(t, server, messages, ana, nobody, bo) {
		final(t, server, id, "partial rejected: sent/250 failed/554 sent/250")
	}
	for _, mail := range sink.Wait(t, 1+messages)[1:] {
		if !slices.Equal(mail.To, []string{ana, bo}) || sink.Copies(mail.MessageID) != 1 {
			t.Errorf("%d copies for %v", sink.Copies(mail.MessageID), mail.To)
		}
	}
	if shared.Load() == 0 {
		t.Error("no message's content shared a group with the next envelope")
	}
}

// groupCounter counts the writes that hold both the end of one message and the start of the next.
type groupCounter struct{ atomic.Int64 }

func (g *groupCounter) Write(p []byte) (int, error) {
	g.Add(int64(bytes.Count(p, []byte("\r\n.\r\nMAIL FROM:"))))
	return len(p), nil
}

// watchGroups passes connections on to the target, and returns its own address.
func watchGroups(t *testing.T, target string) (string, *groupCounter) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	t.Cleanup(func() { _ = listener.Close(); running.Wait() })
	groups := new(groupCounter)
	pass := func(to net.Conn, from io.Reader) {
		running.Go(func() { _, _ = io.Copy(to, from); _ = to.Close() })
	}
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", target)
			if err != nil {
				t.Error(err)
				return
			}
			pass(server, io.TeeReader(client, groups))
			pass(client, server)
		}
	})
	return listener.Addr().String(), groups
}
