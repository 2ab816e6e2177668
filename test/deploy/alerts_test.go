package deploy

import (
	"regexp"
	"strings"
	"testing"
)

func TestAlertsFireWhenTheyShould(t *testing.T) {
	t.Parallel()
	tests := shipped("deploy/prometheus/alerts_test.yml")
	succeed(t, "promtool", "check", "config", "--lint-fatal", shipped("deploy/prometheus/prometheus.yml"))
	succeed(t, "promtool", "test", "rules", tests)

	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(readFile(t, shipped("deploy/prometheus/alerts.yml")), -1) {
		if !strings.Contains(readFile(t, tests), "- alertname: "+alert[1]+"\n") {
			t.Errorf("no test makes %s fire", alert[1])
		}
	}
}
