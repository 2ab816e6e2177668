package api

import "github.com/go-chi/chi/v5"

// Router and Statuses are for the tests that mount package resend, which imports this one.
func (s *Server) Router() chi.Routes { return s.mux }

var Statuses = statuses
