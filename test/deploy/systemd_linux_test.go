package deploy

import (
	"strings"
	"testing"

	"github.com/mensajero/mensajero/test/harness"
)

func TestSystemdAcceptsTheUnit(t *testing.T) {
	t.Parallel()
	unit := strings.Replace(readFile(t, shipped("deploy/systemd/mensajero.service")), "/usr/local/bin/mensajero", harness.Binary(t), 1)
	// A misspelt setting is only a warning, and other units of this machine may have their own.
	result := succeed(t, "systemd-analyze", "verify", writeFile(t, t.TempDir(), "mensajero.service", unit))
	if strings.Contains(result.Stdout+result.Stderr, "mensajero.service") {
		t.Errorf("systemd-analyze warns: %s%s", result.Stdout, result.Stderr)
	}
}
