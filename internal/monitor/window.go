package monitor

import (
	"math"
	"time"
)

const (
	// windowSeconds is how far back rates and quantiles look.
	windowSeconds = 10
	// Durations are counted in buckets that start at a microsecond and each reach 5% further than
	// the one before. The last one starts at about an hour.
	bucketGrowth = 1.05
	bucketCount  = 452
)

// window holds the last few seconds of a stage's work, in constant memory.
type window [windowSeconds]second

// second is the work of one second of the clock.
type second struct {
	unix    int64
	handled int
	longest time.Duration
	buckets [bucketCount]int32
}

// at returns the second that now falls in, in the place of one that has left the window.
func (w *window) at(now time.Time) *second {
	s := &w[now.Unix()%windowSeconds]
	if s.unix != now.Unix() {
		*s = second{unix: now.Unix()}
	}
	return s
}

func (s *second) time(took time.Duration) {
	microseconds := max(float64(took)/float64(time.Microsecond), 1)
	s.buckets[min(int(math.Log(microseconds)/math.Log(bucketGrowth)), bucketCount-1)]++
	s.longest = max(s.longest, took)
}

// summary returns the messages handled a second, and how long they took: nil if there were none.
func (w *window) summary(now time.Time) (rate float64, latency *Latency) {
	var all second
	for i := range w {
		s := &w[i]
		if age := now.Unix() - s.unix; age < 0 || age >= windowSeconds {
			continue
		}
		all.handled += s.handled
		all.longest = max(all.longest, s.longest)
		for b, count := range s.buckets {
			all.buckets[b] += count
		}
	}
	if all.handled == 0 {
		return 0, nil
	}
	span := (windowSeconds-1)*time.Second + time.Duration(now.Nanosecond())
	return float64(all.handled) / span.Seconds(),
		&Latency{P50: all.quantile(0.5), P90: all.quantile(0.9), P99: all.quantile(0.99), Max: all.longest.Seconds()}
}

// quantile returns, in seconds, the end of the bucket that holds the quantile q.
func (s *second) quantile(q float64) float64 {
	var timed float64
	for _, count := range s.buckets {
		timed += float64(count)
	}
	rank := math.Ceil(q * timed)
	for b, count := range s.buckets[:bucketCount-1] {
		if rank -= float64(count); rank <= 0 {
			end := time.Duration(math.Pow(bucketGrowth, float64(b+1)) * float64(time.Microsecond))
			return min(end, s.longest).Seconds()
		}
	}
	return s.longest.Seconds()
}
