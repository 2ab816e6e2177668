package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// binaryVariable names a binary to use as it is, so that `make test` builds one for all packages.
const binaryVariable = "TEST_BINARY"

var binary once[string]

// Binary returns the path of the server, built once, with the race detector if this program has it.
func Binary(t TB) string {
	t.Helper()
	if path := os.Getenv(binaryVariable); path != "" {
		return path
	}
	return binary.get(t, build)
}

func build(t TB) string {
	path := filepath.Join(t.TempDir(), "mensajero")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	args := []string{"build", "-buildvcs=false", "-o", path}
	if Race {
		args = append(args, "-race")
	}
	cmd := exec.Command("go", append(args, "./cmd/server")...)
	cmd.Dir = Root()
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("building the server: %v\n%s", err, output)
	}
	return path
}
