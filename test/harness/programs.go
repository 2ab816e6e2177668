package harness

import (
	"os"
	"os/exec"
	"path/filepath"
)

// Program returns the path of a program. Without it the test is skipped, or in CI fails.
func Program(t TB, name string) string {
	t.Helper()
	path, found := LookPath(name)
	if !found {
		Skip(t, name+" is not installed (see docs/testing.md)")
	}
	return path
}

// Skip skips a test that this machine cannot run. With CI=true the test fails instead.
func Skip(t TB, why string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI must run every test, but %s", why)
	}
	t.Skipf("SKIPPED: %s", why)
}

// LookPath looks for a program on PATH, in /usr/sbin, and in the project's .tools folder.
func LookPath(name string) (path string, found bool) {
	provided, _ := filepath.Glob(filepath.Join(Root(), ".tools", "*", "bin", name))
	for _, candidate := range append([]string{name, filepath.Join("/usr/sbin", name)}, provided...) {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, true
		}
	}
	return "", false
}

// Root returns the project's folder: the nearest one at or above the working folder with a go.mod.
func Root() string {
	start, _ := os.Getwd()
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	return start
}
