package sim

import "net/http"

// HoldRequests makes the API slow: no request is carried out or answered until [Server.ReleaseRequests]. Git still works.
func (s *Server) HoldRequests() {
	defer s.lock()()
	if s.released == nil {
		s.released = make(chan struct{})
	}
}

// ReleaseRequests lets the held requests go on, and holds no more.
func (s *Server) ReleaseRequests() {
	defer s.lock()()
	if s.released != nil {
		close(s.released)
		s.released = nil
	}
}

// HeldRequests returns how many requests are being held. They are not in the ledger yet.
func (s *Server) HeldRequests() int { return int(s.held.Load()) }

// awaitRelease reports whether the caller is still there once its request may go on.
func (s *Server) awaitRelease(req *http.Request) bool {
	unlock := s.lock()
	released := s.released
	unlock()
	if released == nil {
		return true
	}
	s.held.Add(1)
	defer s.held.Add(-1)
	select {
	case <-released:
		return true
	case <-req.Context().Done():
		return false
	}
}
