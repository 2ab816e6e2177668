package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/harness"
)

// curlCommand matches a command that may go on over lines, after a backslash or within quotes.
var curlCommand = regexp.MustCompile(`(?m)^ *curl (?:'[^']*'|\\\n|[^'\n])*`)

// runCurl gives a shell the first curl command in text, with the server's address for the default
// one, and returns the message that it prints.
func runCurl(t *testing.T, server *harness.Server, text string, env ...string) harness.Message {
	t.Helper()
	harness.Program(t, "curl")
	_, address, _ := strings.Cut(server.URL, "://")
	line := strings.NewReplacer("127.0.0.1:8080", address, "localhost:8080", address).Replace(curlCommand.FindString(text))
	if !strings.Contains(line, address) {
		t.Fatalf("found no curl command for this server: %q", line)
	}
	result := harness.Run(t, harness.Command{Path: harness.Program(t, "sh"), Args: []string{"-c", line}, Env: append(env, "no_proxy=*")})
	var m harness.Message
	if err := json.Unmarshal([]byte(result.Stdout), &m); err != nil || m.ID == "" {
		t.Fatalf("%s\ngave %+v (%v), want a message", line, result, err)
	}
	return m
}

func TestTheFirstCurlLinesEndInTheInbox(t *testing.T) {
	t.Parallel()
	// Nothing but the banner says that this server is ready.
	server := harness.LaunchServer(t, harness.Command{Args: []string{"--listen", "127.0.0.1:0"}})
	wantIn(t, server.Stdout(), "not delivered", "Console  "+server.URL)

	var ids []string
	for _, text := range []string{server.Stdout(), readFile(t, harness.Root(), "README.md")} {
		m := server.AwaitStatus(t, runCurl(t, server, text).ID, "sent")
		wantIn(t, m.Recipients[0].Reply, "not delivered")
		ids = append(ids, m.ID)

		files, _ := filepath.Glob(filepath.Join(server.Command.Dir, "data", "inbox", "*.eml"))
		if len(files) != len(ids) {
			t.Fatalf("the inbox has %v, want %d files", files, len(ids))
		}
		if !slices.ContainsFunc(files, func(file string) bool { return strings.Contains(readFile(t, file), m.MessageID) }) {
			t.Errorf("none of %v is the message %s", files, m.MessageID)
		}
	}
	wantIn(t, string(server.Get(t, "/").Want(t, http.StatusOK).Body), "<title>")

	if code := server.Stop(); code != 0 {
		t.Errorf("exit code %d, want 0", code)
	}
	wantIn(t, server.Stderr(), append(ids, "not delivered", "stopped")...)
}

func TestTheBannersCurlLineFitsTheSettings(t *testing.T) {
	t.Parallel()
	const secret = "s3cret-of-the-shop"
	relay := relaytest.Start(t, relaytest.Options{User: "shop", Password: "s3cret-of-the-relay"})
	ca := harness.NewCA(t)
	certificate := ca.Issue(t)
	server := harness.LaunchServer(t, harness.Command{
		Args: []string{"--tls-cert", certificate.CertFile, "--tls-key", certificate.KeyFile, "--log-format", "json"},
		Env: []string{
			"MENSAJERO_API_KEY_FILE=" + writeFile(t, "shop:"+secret+"\n"),
			"MENSAJERO_SMTP_URL_FILE=" + writeFile(t, relay.URL()),
			"MENSAJERO_ALLOW_FROM=shop.example.com",
			"MENSAJERO_ALLOW_TO=staff.example.org",
			"MENSAJERO_LAESE=5s",
		},
	})

	m := runCurl(t, server, server.Stdout(), "KEY="+secret)
	if got := relay.Wait(t, 1)[0].MessageID; got != m.MessageID {
		t.Errorf("the relay got %s, want %s", got, m.MessageID)
	}
	client := server.Trusting(t, ca)
	client.Get(t, "/v1/messages/"+m.ID).Want(t, http.StatusUnauthorized)
	client.WithKey(secret).AwaitStatus(t, m.ID, "sent")
	wantExit(t, run(t, append([]string{"health"}, server.Command.Args...)...), 0)

	server.Stop()
	wantIn(t, server.Stderr(), "did you mean MENSAJERO_LEASE?", "no --admin-key")
	wantNotIn(t, server.Output(), "s3cret")
	for line := range strings.Lines(server.Stderr()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("a log line is not JSON: %s", line)
		}
	}
}

func TestAMessageWithAccentsIsKeptInMongoDBAndReadInMailpit(t *testing.T) {
	t.Parallel()
	uri, mailpit := harness.MongoURI(t), harness.StartMailpit(t)
	server := harness.StartServer(t, "--mongo-uri", uri, "--smtp-url", "smtp://"+mailpit.SMTPAddress)

	type address struct{ Name, Address string }
	type mail struct {
		From                address
		To                  []address
		Subject, Text, HTML string
	}
	want := mail{
		From:    address{"Almacén Núñez", "shop@example.com"},
		To:      []address{{"Inés Müller", "ines@example.org"}},
		Subject: "¡Gracias por tu compra, Inés!",
		Text:    "Tu pedido llegará mañana: 12,50 €.",
		HTML:    "<p>Tu pedido llegará <b>mañana</b>: 12,50 €.</p>",
	}
	accepted := server.Send(t, harness.Object{
		"from": "Almacén Núñez <shop@example.com>", "to": "Inés Müller <ines@example.org>",
		"subject": want.Subject, "text": want.Text, "html": want.HTML,
	})
	server.AwaitStatus(t, accepted.ID, "sent")

	got := harness.Decode[mail](t, mailpit.API.Get(t, "/api/v1/message/latest").Want(t, http.StatusOK))
	if diff := cmp.Diff(want, got, cmp.Transformer("trim", strings.TrimSpace)); diff != "" {
		t.Errorf("in Mailpit (-want +got):\n%s", diff)
	}
	stored, err := database(t, uri).Collection("messages").FindOne(t.Context(), bson.M{}).Raw()
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{want.Subject, want.Text, want.HTML, accepted.MessageID} {
		if !bytes.Contains(stored, []byte(text)) {
			t.Errorf("%q is not in MongoDB's document %v", text, stored)
		}
	}
}

// database opens the database that a URI of the harness names.
func database(t *testing.T, uri string) *mongo.Database {
	t.Helper()
	client, err := mongo.Connect(options.Client().ApplyURI(uri))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Disconnect(context.Background()) })
	return client.Database(path.Base(uri))
}
