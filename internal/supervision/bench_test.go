package supervision

import (
	"runtime"
	"testing"
)

type ping struct {
	Reply[struct{}]
	last bool
}

type echo struct{}

func (echo) Receive(_ *Context[ping], p ping) error {
	if p.Send(struct{}{}); p.last {
		return ErrDone
	}
	return nil
}

func startForBenchmark(b *testing.B, root Spec) {
	b.Helper()
	system, err := Start(root, nil)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(system.Stop)
	b.ReportAllocs()
}

func startEcho(b *testing.B, capacity int) *Ref[ping] {
	b.Helper()
	ref := NewRef[ping](capacity)
	startForBenchmark(b, Worker("echo", ref, func() Actor[ping] { return echo{} }))
	return ref
}

func askEcho(b *testing.B, ref *Ref[ping], last bool) {
	if _, err := Ask(b.Context(), ref, func(reply Reply[struct{}]) ping { return ping{reply, last} }); err != nil {
		b.Fatal(err)
	}
}

func spawnEcho(b *testing.B, d *Dynamic[ping]) *Ref[ping] {
	ref := NewRef[ping](4)
	if _, err := d.Spawn("echo", ref, echo{}); err != nil {
		b.Fatal(err)
	}
	return ref
}

// BenchmarkSend includes the handling: it waits for the actor to catch up
// whenever the mailbox might be full.
func BenchmarkSend(b *testing.B) {
	const burst = 1024
	ref := startEcho(b, burst)
	for n := 1; b.Loop(); n++ {
		if n%burst == 0 {
			askEcho(b, ref, false)
		} else if err := ref.Send(ping{}); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkAsk(b *testing.B) {
	ref := startEcho(b, 1)
	for b.Loop() {
		askEcho(b, ref, false)
	}
}

func BenchmarkSpawnAskStop(b *testing.B) {
	d := NewDynamic[ping](1 << 20)
	startForBenchmark(b, d.Spec("pool"))
	for b.Loop() {
		askEcho(b, spawnEcho(b, d), true)
	}
}

// BenchmarkIdleActor reports the heap and stack of an actor that has handled
// one message. Later rounds would reuse goroutines, so the first one counts.
func BenchmarkIdleActor(b *testing.B) {
	const actors = 20_000
	inUse := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc + stats.StackInuse)
	}
	d := NewDynamic[ping](1 << 20)
	startForBenchmark(b, d.Spec("pool"))
	refs := make([]*Ref[ping], actors)
	var each float64
	for b.Loop() {
		before := inUse()
		for i := range refs {
			refs[i] = spawnEcho(b, d)
			askEcho(b, refs[i], false)
		}
		each = max(each, (inUse()-before)/actors)
		for _, ref := range refs {
			askEcho(b, ref, true)
		}
	}
	b.ReportMetric(each, "B/actor")
	b.ReportMetric(0, "ns/op")
}
