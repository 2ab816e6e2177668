package harness

import (
	"net/http"
	"strconv"
	"strings"
)

// Metric reads /metrics and adds up a metric's series, or with labels, as in
// `mensajero_messages{status="sent"}`, returns that one series. It must exist.
func (c Client) Metric(t TB, name string) float64 {
	t.Helper()
	sum, found := 0.0, false
	for line := range strings.Lines(string(c.Get(t, "/metrics").Want(t, http.StatusOK).Body)) {
		if !strings.HasPrefix(line, name+" ") && !strings.HasPrefix(line, name+"{") {
			continue
		}
		value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64)
		Must(t, err)
		sum, found = sum+value, true
	}
	if !found {
		t.Fatalf("/metrics has no %s", name)
	}
	return sum
}
