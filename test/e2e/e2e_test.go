// Package e2e tests the built program's main job and its command line, as a newcomer meets them.
package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mensajero/mensajero/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// run runs the program to its end in an empty folder.
func run(t *testing.T, args ...string) harness.Result {
	t.Helper()
	return harness.Run(t, harness.Command{Path: harness.Binary(t), Args: args})
}

func wantExit(t *testing.T, result harness.Result, code int) {
	t.Helper()
	if result.ExitCode != code {
		t.Fatalf("got %+v, want exit code %d", result, code)
	}
}

// wantSentence checks that the program ended with one line that has all the parts.
func wantSentence(t *testing.T, result harness.Result, code int, parts ...string) {
	t.Helper()
	wantExit(t, result, code)
	if result.Stdout != "" || strings.Count(result.Stderr, "\n") != 1 {
		t.Errorf("got %+v, want one line on standard error", result)
	}
	wantIn(t, result.Stderr, parts...)
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func wantNotIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
