package actors

import (
	"testing"
	"time"
)

func TestClaimsShrinkUntilTheyFitTheLeaseAndGrowBack(t *testing.T) {
	const lease = 2 * time.Second
	settle := func(most int, perMessage time.Duration) int {
		for range 40 {
			most = nextMost(most, most, time.Duration(most)*perMessage, lease)
		}
		return most
	}
	slow := settle(maxClaim, 20*time.Millisecond)
	if slow < 1 || time.Duration(slow)*20*time.Millisecond > lease/2 {
		t.Errorf("on a slow store a claim takes %d messages", slow)
	}
	if quick := settle(slow, time.Microsecond); quick != maxClaim {
		t.Errorf("on a quick one it takes %d", quick)
	}
}
