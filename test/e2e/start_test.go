package e2e

import (
	"errors"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/mensajero/mensajero/test/harness"
)

func TestHelpAndVersion(t *testing.T) {
	t.Parallel()
	help := run(t, "--help")
	wantExit(t, help, 0)
	wantIn(t, help.Stdout, "Usage: mensajero", "\nRelays\n", "--smtp-url=URL", "Default: 127.0.0.1:8080", "check", "_FILE")
	wantIn(t, run(t, "help", "check").Stdout, "--to=ADDRESS")

	version := run(t, "version")
	wantExit(t, version, 0)
	if !strings.HasPrefix(version.Stdout, "mensajero ") || run(t, "--version") != version {
		t.Errorf("version gave %+v, want a version, and the same from --version", version)
	}
}

func TestAStartThatCannotWorkGetsOneSentence(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	running := harness.StartServer(t, "--data-dir", dir)
	taken := strings.TrimPrefix(running.URL, "http://")
	// Permissions do not stop root, but nobody can make a folder inside a file.
	unwritable := filepath.Join(writeFile(t, ""), "data")
	unused := harness.Address(t)

	for name, c := range map[string]struct {
		args  []string
		code  int
		parts []string
	}{
		"wrong flag":        {[]string{"--smpt-url", "smtp://u:hunter2@" + unused}, 2, []string{"--smpt-url", `"--smtp-url"`}},
		"bad relay":         {[]string{"--smtp-url", "smtp://u:hunter2#@" + unused}, 2, []string{"--smtp-url", "percent-encode"}},
		"bad MongoDB URI":   {[]string{"--mongo-uri", "mongo://u:hunter2@" + unused}, 1, []string{"--mongo-uri"}},
		"taken port":        {[]string{"--listen", taken}, 1, []string{"--listen", taken, "in use"}},
		"taken folder":      {[]string{"--data-dir", dir}, 1, []string{"--data-dir", dir, "another"}},
		"unwritable folder": {[]string{"--data-dir", unwritable}, 1, []string{"--data-dir", unwritable}},
		"unwritable inbox":  {[]string{"--data-dir", unwritable, "--mongo-uri", "mongodb://" + unused}, 1, []string{"--data-dir", "inbox", "not a directory"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result := run(t, append([]string{"--listen", "127.0.0.1:0"}, c.args...)...)
			wantSentence(t, result, c.code, c.parts...)
			wantNotIn(t, result.Stderr, "hunter2")
			running.AwaitStatus(t, running.Send(t, harness.Draft("Unharmed")).ID, "sent")
		})
	}
}

func TestAKilledServerLeavesItsFolderFree(t *testing.T) {
	t.Parallel()
	server := harness.StartServer(t)
	accepted := server.Send(t, harness.Draft("Before"))
	server.Restart()
	server.AwaitStatus(t, accepted.ID, "sent")
}

func TestAStoreAndARelayThatAreDownDoNotStopTheStart(t *testing.T) {
	t.Parallel()
	args := []string{"--listen", harness.Address(t), "--mongo-uri", "mongodb://" + harness.Address(t), "--smtp-url", "smtp://" + harness.Address(t)}
	health := append([]string{"health"}, args...)
	wantSentence(t, run(t, health...), 1, "no answer from")

	server := harness.LaunchServer(t, harness.Command{Args: args})
	server.Get(t, "/healthz").Want(t, http.StatusOK)
	wantSentence(t, run(t, health...), 1, "is not ready", "store")
	if code := server.Stop(); code != 0 {
		t.Errorf("exit code %d, want 0", code)
	}
}

func TestDataOfANewerReleaseStopsTheStart(t *testing.T) {
	t.Parallel()
	uri := harness.MongoURI(t)
	server := harness.StartServer(t, "--mongo-uri", uri)
	server.Stop()
	changed, err := database(t, uri).Collection("settings").UpdateOne(t.Context(), bson.M{}, bson.M{"$inc": bson.M{"format": 1}})
	if err != nil || changed.ModifiedCount != 1 {
		t.Fatalf("raising the format version: %+v, %v", changed, err)
	}

	// A mongod that is too slow to answer counts as down, which does not stop the start.
	harness.Eventually(t, "a start that hears from MongoDB", func() error {
		p := harness.Start(t, server.Command)
		defer p.Kill()
		harness.Eventually(t, "it to end or to serve", func() error {
			if p.Running() && p.Stdout() == "" {
				return errors.New("it is starting")
			}
			return nil
		})
		if p.Running() {
			return errors.New("it serves")
		}
		wantExit(t, harness.Result{Stderr: p.Stderr(), ExitCode: p.Wait()}, 1)
		wantIn(t, p.Stderr(), "--mongo-uri", "newer release")
		return nil
	})
}
