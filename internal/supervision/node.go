package supervision

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"
)

// address is a path in a System. It is joined only when someone asks, as most
// dynamic children live and die without that.
type address struct {
	system       *System
	parent, name string
}

func (a address) path() string {
	if a.parent == "" {
		return a.name
	}
	return a.parent + "/" + a.name
}

// node is a place in the tree. It lasts as long as the System, through the
// restarts of its actor and of its ancestors, and keeps what a Snapshot shows.
type node struct {
	spec     Spec
	address  address
	children []*node

	mu            sync.Mutex
	held          bool // an actor serves its mailbox, or will
	running       bool
	restarts      int
	lastFailure   error
	lastDirective Directive
	lastFailureAt time.Time
}

func newNode(system *System, parent string, spec Spec) (*node, error) {
	n := &node{spec: spec, address: address{system, parent, spec.Name}}
	path := n.address.path()
	if spec.run == nil {
		return nil, fmt.Errorf("the spec of %q was not made by Worker, Pool or a Spec method", path)
	}
	if spec.supervisor == nil {
		return n, nil
	}
	taken := make(map[string]bool)
	for _, childSpec := range spec.supervisor.Children {
		if taken[childSpec.Name] {
			return nil, fmt.Errorf("%q has two children named %q", path, childSpec.Name)
		}
		taken[childSpec.Name] = true
		child, err := newNode(system, path, childSpec)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	return n, nil
}

// hold keeps the mailboxes of the subtree open.
func (n *node) hold() {
	if n.setHeld(true) {
		home := n.address
		home.name = cmp.Or(n.spec.pool, home.name)
		n.spec.mailbox.hold(home)
	}
	for _, child := range n.children {
		child.hold()
	}
}

// release closes the mailboxes of the subtree that no other node holds.
func (n *node) release() {
	for _, child := range n.children {
		child.release()
	}
	if n.setHeld(false) {
		n.spec.mailbox.release()
	}
}

func (n *node) setHeld(held bool) (changed bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	changed, n.held = n.held != held, held
	return changed
}

func (n *node) setRunning(running bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.running = running
}

func (n *node) newPID(parent parent) *PID {
	return newPID(n.address, n, parent, n.spec.mailbox)
}

// launch runs an incarnation and waits for its start, or for ctx to end.
func (n *node) launch(ctx context.Context, pid *PID) error {
	n.hold()
	n.setRunning(true)
	started := make(chan struct{})
	go n.spec.run(pid, started)
	select {
	case <-started:
	case <-pid.ended():
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case <-started: // whatever became of it since
	default:
		if how, _ := pid.outcome(); how.failed {
			return how.reason
		}
	}
	return nil
}

// stop ends an incarnation and waits for it. A supervisor needs no timeout, as
// its wait for each child has one.
func (n *node) stop(pid *PID) {
	pid.orderStop(ErrShutdown)
	if n.spec.isWorker() {
		awaitAll(n.spec.patience(), pid)
	} else {
		<-pid.ended()
	}
}

// failed records and reports a failure, unless it is an abandoned actor's.
func (n *node) failed(pid *PID, failure error, directive Directive) {
	if _, abandoned := pid.outcome(); abandoned {
		return
	}
	n.mu.Lock()
	n.lastFailure, n.lastDirective, n.lastFailureAt = failure, directive, time.Now()
	n.mu.Unlock()
	n.address.system.hook(Event{Kind: Failed, Path: pid.Path(), Err: failure, Directive: directive})
}

func (n *node) restarted(directive Directive) {
	n.mu.Lock()
	n.restarts++
	n.mu.Unlock()
	n.address.system.hook(Event{Kind: Restarted, Path: n.address.path(), Directive: directive})
}
