package relaytest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
)

// The credentials that a TokenServer expects.
const (
	ClientID     = "mensajero"
	ClientSecret = "client+secret"
	// FirstRefreshToken works once: each use of a refresh token replaces it.
	FirstRefreshToken = "refresh-0"
)

// TokenServer is an OAuth 2.0 token endpoint for the client credentials and refresh token grants.
// Only its latest access token is valid.
type TokenServer struct {
	URL      string
	lifetime int

	mu      sync.Mutex
	issued  int
	revoked bool
}

// StartTokenServer starts a token server whose tokens are said to last that many seconds.
func StartTokenServer(t testing.TB, lifetime int) *TokenServer {
	t.Helper()
	s := &TokenServer{lifetime: lifetime}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Options describes a relay that takes only this server's tokens, for the user.
func (s *TokenServer) Options(user string) Options {
	return Options{TLS: StartTLS, User: user, Mechanisms: []string{"PLAIN", "XOAUTH2"}, ValidToken: func(token string) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return !s.revoked && token == "access-"+strconv.Itoa(s.issued)
	}}
}

// Parameters is what a relay's URL needs to get tokens here.
func (s *TokenServer) Parameters() string {
	return "token_url=" + s.URL + "&client_id=" + ClientID + "&client_secret=" + ClientSecret + "&scope=mail"
}

// Issued is how many access tokens were given out.
func (s *TokenServer) Issued() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.issued
}

// Revoke makes the latest access token invalid.
func (s *TokenServer) Revoke() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.revoked = true
}

func (s *TokenServer) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	granted := r.FormValue("grant_type") == "client_credentials" ||
		r.FormValue("grant_type") == "refresh_token" && r.FormValue("refresh_token") == "refresh-"+strconv.Itoa(s.issued)
	w.Header().Set("Content-Type", "application/json")
	if secret := r.FormValue("client_secret"); !granted || r.FormValue("scope") != "mail" || r.FormValue("client_id") != ClientID || secret != ClientSecret {
		w.WriteHeader(http.StatusBadRequest)
		// The secret is quoted, as a careless provider might.
		_, _ = fmt.Fprintf(w, `{"error": "invalid_client", "error_description": %q}`, "cannot use "+secret)
		return
	}
	s.issued, s.revoked = s.issued+1, false
	_, _ = fmt.Fprintf(w, `{"access_token": "access-%d", "refresh_token": "refresh-%[1]d", "expires_in": %d}`, s.issued, s.lifetime)
}
