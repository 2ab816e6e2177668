package supervision

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errBoom = errors.New("boom")

// generous is a restart budget that no test runs out of.
var generous = Intensity{Restarts: 1000, Period: time.Hour}

// command is a message that tells a puppet what to do.
type command struct {
	do      func(*Context[command]) error
	bounced func(error)
}

func (c command) Bounce(cause error) {
	if c.bounced != nil {
		c.bounced(cause)
	}
}

func returning(err error) command {
	return command{do: func(*Context[command]) error { return err }}
}

func panicking(value string) command {
	return command{do: func(*Context[command]) error { panic(value) }}
}

func always(directive Directive) Decider { return func(error) Directive { return directive } }

// stage runs puppets on a fake clock and keeps a transcript of what they do.
type stage struct {
	*testing.T
	system  *System
	curtain chan struct{} // closed at the end, to free actors that hang

	mu         sync.Mutex
	transcript []string
	events     []Event
}

func play(t *testing.T, script func(*stage)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := &stage{T: t, curtain: make(chan struct{})}
		defer func() {
			close(s.curtain)
			if s.system != nil {
				s.system.Stop()
			}
		}()
		script(s)
	})
}

func (s *stage) hook(event Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events = append(s.events, event)
}

// start starts a tree and drops its first starts from the transcript.
func (s *stage) start(root Supervisor) {
	s.Helper()
	var err error
	if s.system, err = Start(root.Spec("root"), s.hook); err != nil {
		s.Fatal(err)
	}
	s.lines()
}

func (s *stage) note(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.transcript = append(s.transcript, line)
}

// lines waits until every actor is blocked, and takes the transcript so far.
func (s *stage) lines() []string {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	lines := s.transcript
	s.transcript = nil
	return lines
}

func (s *stage) expect(want ...string) {
	s.Helper()
	if diff := cmp.Diff(want, s.lines(), cmpopts.EquateEmpty()); diff != "" {
		s.Fatalf("transcript (-want +got):\n%s", diff)
	}
}

func (s *stage) expectUnordered(want ...string) {
	s.Helper()
	if got := s.lines(); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		s.Fatalf("transcript is %q, want %q in any order", got, want)
	}
}

// expectEvents checks the events of one kind so far, as "path" or "path directive".
func (s *stage) expectEvents(kind EventKind, want ...string) {
	s.Helper()
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	var got []string
	for _, event := range s.events {
		switch {
		case event.Kind != kind:
		case kind == Failed, kind == Restarted:
			got = append(got, event.Path+" "+event.Directive.String())
		default:
			got = append(got, event.Path)
		}
	}
	if !slices.Equal(got, want) {
		s.Fatalf("events are %q, want %q", got, want)
	}
}

func (s *stage) expectError(got, want error) {
	s.Helper()
	if !errors.Is(got, want) {
		s.Fatalf("got error %v, want %v", got, want)
	}
}

// pass moves the fake clock.
func (s *stage) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// expectToTake runs f and checks how far the fake clock moved.
func (s *stage) expectToTake(want time.Duration, f func()) {
	s.Helper()
	began := time.Now()
	f()
	if took := time.Since(began); took != want {
		s.Fatalf("took %v, want %v", took, want)
	}
}

// say is a command that adds a line to the transcript, or says why it was bounced.
func (s *stage) say(line string) command {
	return s.traced(line, command{do: func(*Context[command]) error { s.note(line); return nil }})
}

func (s *stage) traced(name string, c command) command {
	c.bounced = func(cause error) { s.note(name + " bounced: " + cause.Error()) }
	return c
}

// puppet is an actor that does as it is told. It keeps no state of its own, so
// one value serves as every incarnation.
type puppet struct {
	stage   *stage
	name    string
	ref     *Ref[command]
	onStart func(*Context[command]) error
	onStop  func()
}

func (s *stage) puppet(name string) *puppet {
	return &puppet{stage: s, name: name, ref: NewRef[command](4)}
}

func (p *puppet) spec(policy RestartPolicy) Spec {
	spec := Worker(p.name, p.ref, func() Actor[command] { return p })
	spec.Restart = policy
	return spec
}

func (p *puppet) Start(c *Context[command]) error {
	p.stage.note("start " + p.name)
	if p.onStart != nil {
		return p.onStart(c)
	}
	return nil
}

func (p *puppet) Receive(c *Context[command], m command) error { return m.do(c) }

func (p *puppet) Signal(_ *Context[command], signal Signal) error {
	kind := map[SignalKind]string{Down: "down", Exit: "exit"}[signal.Kind]
	p.stage.note(p.name + " hears " + kind + " " + signal.From.Path() + ": " + describe(signal.Reason))
	return nil
}

func (p *puppet) Stop(reason error) {
	p.stage.note("stop " + p.name + ": " + describe(reason))
	if p.onStop != nil {
		p.onStop()
	}
}

func describe(reason error) string {
	if reason == nil {
		return "normal"
	}
	return reason.Error()
}

// tell sends commands, and waits after each until every actor is blocked.
func (p *puppet) tell(commands ...command) {
	p.stage.Helper()
	for _, c := range commands {
		p.stage.expectError(p.ref.Send(c), nil)
		synctest.Wait()
	}
}

func (p *puppet) do(f func(*Context[command])) {
	p.stage.Helper()
	p.tell(command{do: func(c *Context[command]) error { f(c); return nil }})
}

func (p *puppet) pid() (pid *PID) {
	p.stage.Helper()
	p.do(func(c *Context[command]) { pid = c.PID() })
	return pid
}

// busy keeps the puppet in a handler until the returned function is called.
func (p *puppet) busy() (free func()) {
	p.stage.Helper()
	gate := make(chan struct{})
	p.do(func(*Context[command]) {
		select {
		case <-gate:
		case <-p.stage.curtain:
		}
	})
	return func() { close(gate) }
}

// failStarts makes the next n starts fail.
func (p *puppet) failStarts(n int) {
	p.onStart = func(*Context[command]) error {
		if n--; n >= 0 {
			return errBoom
		}
		return nil
	}
}

// cast starts one-for-one puppets named a and b, and returns them.
func (s *stage) cast(policy RestartPolicy) (a, b *puppet) {
	s.Helper()
	a, b = s.puppet("a"), s.puppet("b")
	s.start(Supervisor{Intensity: generous, Children: []Spec{a.spec(policy), b.spec(policy)}})
	return a, b
}

func fixed(wait time.Duration) Backoff { return Backoff{Min: wait, Max: wait} }
