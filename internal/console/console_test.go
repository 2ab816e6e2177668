package console

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func get(path, etag string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodGet, path, nil)
	request.Header.Set("If-None-Match", etag)
	reply := httptest.NewRecorder()
	Handler().ServeHTTP(reply, request)
	return reply
}

func TestEveryFileHasATypeAndAPolicy(t *testing.T) {
	err := fs.WalkDir(assets, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		reply := get("/"+name, "")
		if reply.Code != http.StatusOK || reply.Header().Get("Content-Type") == "" {
			t.Errorf("%s: %d %v", name, reply.Code, reply.Header())
		}
		policy := reply.Header().Get("Content-Security-Policy")
		if !strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "unsafe") != (name == "assets/preview.html") {
			t.Errorf("%s has the policy %q", name, policy)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestAnUnchangedFileIsNotSentAgain(t *testing.T) {
	etag := get("/", "").Header().Get("ETag")
	if same, other := get("/", etag).Code, get("/assets/icon.svg", etag).Code; same != http.StatusNotModified || other != http.StatusOK {
		t.Errorf("the same file gets %d and another %d", same, other)
	}
}

func TestNothingElseIsServed(t *testing.T) {
	for _, path := range []string{"/assets", "/assets/", "/assets/js/", "/assets/nothing.js", "/assets/../console.go"} {
		if code := get(path, "").Code; code != http.StatusNotFound {
			t.Errorf("%s gets %d", path, code)
		}
	}
}
