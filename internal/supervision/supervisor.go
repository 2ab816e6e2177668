package supervision

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Supervisor starts its children in order, restarts them when they exit, and
// stops them in reverse. When it gives up, on Escalate or for lack of budget,
// it fails with an error that wraps the child's, for its own parent to judge.
// A child that fails its first start is not retried: the supervisor's own start fails.
type Supervisor struct {
	Strategy  Strategy
	Intensity Intensity
	Backoff   Backoff
	Decide    Decider          // nil: always Restart
	Excused   func(error) bool // failures whose restart spends no budget
	Children  []Spec
}

// Spec describes the supervisor as a child, or as the root.
func (s Supervisor) Spec(name string) Spec {
	spec := Worker(name, NewRef[span](0), func() Actor[span] {
		return &supervisor{Supervisor: s, budget: budget{Intensity: s.Intensity}}
	})
	spec.supervisor = &s
	return spec
}

// supervisor is an incarnation of a Supervisor: an ordinary actor that links to
// its children and traps their exits. Its only messages are its own timers,
// each naming the children whose backoff is over.
type supervisor struct {
	Supervisor
	budget   budget
	children []*child
}

func (s *supervisor) Start(c *Context[span]) error {
	c.TrapExits()
	for _, node := range c.pid.node.children {
		child := &child{
			node:    node,
			decide:  node.spec.Decide,
			backoff: *cmp.Or(node.spec.Backoff, &s.Backoff),
		}
		if child.decide == nil {
			child.decide = s.Decide
		}
		s.children = append(s.children, child)
		if err := child.start(c); err != nil {
			return fmt.Errorf("starting %s: %w", node.spec.Name, err)
		}
	}
	return nil
}

// Receive restarts the children of a group. If one fails to start, its Exit
// signal brings the next attempt, for it and for those after it.
func (s *supervisor) Receive(c *Context[span], group span) error {
	for _, child := range s.children[group.first:group.end] {
		if child.pid != nil || child.gone {
			continue
		}
		child.restarting = true
		if child.start(c) != nil {
			break
		}
		child.node.restarted(child.directive)
	}
	return nil
}

func (s *supervisor) Signal(c *Context[span], signal Signal) error {
	index := slices.IndexFunc(s.children, func(child *child) bool { return child.pid == signal.From })
	if index < 0 {
		return nil // from an incarnation that has been replaced
	}
	child := s.children[index]
	how := child.reap()
	policy := child.node.spec.Restart
	stopped := how.failed && how.directive == Stop

	switch {
	case how.failed && how.directive == Escalate:
		return fmt.Errorf("%s: %w", child.node.spec.Name, how.reason)
	case policy == Temporary, policy == Transient && (stopped || !how.failed):
		child.dismiss()
	case stopped:
		child.directive = Stop
		child.timer = c.After(child.nextWait(), span{index, index + 1})
	case s.afford(how):
		s.restartGroup(c, index)
	default:
		return fmt.Errorf("%w: %s: %w", ErrIntensity, child.node.spec.Name, cmp.Or(how.reason, ErrStopped))
	}
	return nil
}

func (s *supervisor) afford(how exit) bool {
	excused := how.failed && s.Excused != nil && s.Excused(how.reason)
	return excused || s.budget.spend(time.Now())
}

// restartGroup stops the siblings that the strategy names, and sets one timer
// to start them all again.
func (s *supervisor) restartGroup(c *Context[span], index int) {
	exited := s.children[index]
	wait := exited.nextWait()
	group := s.Strategy.group(index, len(s.children))
	for _, child := range slices.Backward(s.children[group.first:group.end]) {
		child.stop()
		if child.node.spec.Restart == Temporary {
			child.dismiss()
		} else {
			child.gone, child.directive = false, Restart
			child.node.hold()
		}
	}
	exited.timer = c.After(wait, group)
}

func (s *supervisor) Stop(error) {
	for _, child := range slices.Backward(s.children) {
		child.stop()
	}
}
