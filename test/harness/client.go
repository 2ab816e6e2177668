package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
)

// Client calls an HTTP API. It is safe for concurrent use, but only Try and Probe may be called off
// the test's goroutine: the other methods end the test when a request fails.
type Client struct {
	// URL is the scheme, host and port.
	URL    string
	HTTP   *http.Client
	header http.Header
}

// NewClient returns a client that keeps its connections until the test ends.
func NewClient(t TB, url string) Client {
	transport := &http.Transport{MaxIdleConnsPerHost: 256}
	t.Cleanup(transport.CloseIdleConnections)
	return Client{URL: url, HTTP: &http.Client{Transport: transport}}
}

// WithHeader returns a client that also sends this header. It may be Host.
func (c Client) WithHeader(name, value string) Client {
	header := http.Header{}
	maps.Copy(header, c.header)
	header.Set(name, value)
	c.header = header
	return c
}

// WithKey returns a client that presents an API key's secret.
func (c Client) WithKey(secret string) Client { return c.WithHeader("Authorization", "Bearer "+secret) }

// Try makes a request and reads the whole reply. A body that is a string, a []byte or an io.Reader
// is sent as it is; any other but nil is sent as JSON.
func (c Client) Try(ctx context.Context, method, path string, body any) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	response, err := c.open(ctx, method, path, body)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return Reply{Request: response.Request, Status: response.StatusCode, Header: response.Header, Body: data}, err
}

// Probe returns an error unless a GET is answered with the status. It suits Eventually.
func (c Client) Probe(path string, status int) error {
	reply, err := c.Try(context.Background(), http.MethodGet, path, nil)
	if err == nil && reply.Status != status {
		return fmt.Errorf("%v, want %d", reply, status)
	}
	return err
}

// Do is Try for a request that must get some reply.
func (c Client) Do(t TB, method, path string, body any) Reply {
	t.Helper()
	reply, err := c.Try(context.Background(), method, path, body)
	Must(t, err)
	return reply
}

// Get is Do with GET.
func (c Client) Get(t TB, path string) Reply {
	t.Helper()
	return c.Do(t, http.MethodGet, path, nil)
}

// Post is Do with POST.
func (c Client) Post(t TB, path string, body any) Reply {
	t.Helper()
	return c.Do(t, http.MethodPost, path, body)
}

// Dial connects without TLS and writes the opening as it is, for a client that misbehaves. The
// connection is closed when the test ends.
func (c Client) Dial(t TB, opening string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(c.URL, "http://"))
	Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = io.WriteString(conn, opening)
	Must(t, err)
	return conn
}

func (c Client) open(ctx context.Context, method, path string, body any) (*http.Response, error) {
	content, err := encode(body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, content)
	if err != nil {
		return nil, err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	maps.Copy(request.Header, c.header)
	if host := c.header.Get("Host"); host != "" {
		request.Host = host
	}
	return c.HTTP.Do(request)
}

func encode(body any) (io.Reader, error) {
	switch body := body.(type) {
	case nil:
		return http.NoBody, nil
	case string:
		return strings.NewReader(body), nil
	case []byte:
		return bytes.NewReader(body), nil
	case io.Reader:
		return body, nil
	default:
		data, err := json.Marshal(body)
		return bytes.NewReader(data), err
	}
}

// Reply is a whole HTTP response.
type Reply struct {
	Request *http.Request
	Status  int
	Header  http.Header
	Body    []byte
}

func (r Reply) String() string {
	return fmt.Sprintf("%s %s answered %d %.600s", r.Request.Method, r.Request.URL.RequestURI(), r.Status, r.Body)
}

// Want ends the test unless the reply has the status.
func (r Reply) Want(t TB, status int) Reply {
	t.Helper()
	if r.Status != status {
		t.Fatalf("%v, want %d", r, status)
	}
	return r
}

// Decode reads a reply's body as JSON.
func Decode[T any](t TB, r Reply) T {
	t.Helper()
	var value T
	if err := json.Unmarshal(r.Body, &value); err != nil {
		t.Fatalf("%v: %v", r, err)
	}
	return value
}
