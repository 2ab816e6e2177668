package harness

import (
	"bufio"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// Event is one Server-Sent Event.
type Event struct{ Name, Data string }

// Stream collects Server-Sent Events in the background, until the server or the test ends it.
type Stream struct {
	mu     sync.Mutex
	events []Event
	// end is nil once the server has ended the stream properly.
	end error
}

// Stream opens an event stream, and returns once the server has answered 200.
func (c Client) Stream(t TB, path string) *Stream {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	var reader sync.WaitGroup
	t.Cleanup(func() {
		cancel()
		reader.Wait()
	})
	response, err := c.WithHeader("Accept", "text/event-stream").open(ctx, http.MethodGet, path, nil)
	Must(t, err)
	s := &Stream{end: errors.New("the stream is open")}
	reader.Go(func() {
		defer response.Body.Close()
		s.read(bufio.NewScanner(response.Body))
	})
	if response.StatusCode != http.StatusOK {
		t.Fatalf("GET %s answered %d, want 200", path, response.StatusCode)
	}
	return s
}

func (s *Stream) read(lines *bufio.Scanner) {
	var event Event
	for lines.Scan() {
		field, value, _ := strings.Cut(lines.Text(), ":")
		switch value = strings.TrimPrefix(value, " "); {
		case field == "event":
			event.Name = value
		case field == "data":
			event.Data += value
		case lines.Text() == "" && event != Event{}:
			s.mu.Lock()
			s.events = append(s.events, event)
			s.mu.Unlock()
			event = Event{}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end = lines.Err()
}

// Events returns the events so far.
func (s *Stream) Events() []Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.events)
}

// Ended returns an error while the stream is open, and if it was cut off. It suits Eventually.
func (s *Stream) Ended() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.end
}
