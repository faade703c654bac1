package sim

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"feature-factory/prime/util/sleep"
)

// Options set a server up.
type Options struct {
	// CI returns the jobs of a build; nil, or no jobs, starts no run. It is called
	// with the server locked, so it may run git but must call no method of this package.
	CI func(Build) []Job

	Limit int // It is the number of requests an hour. Zero means 5,000.
}

// A Server is one GitHub.
type Server struct {
	URL string // It is the address of the API.

	options Options
	http    *http.Server
	held    atomic.Int32

	mu           sync.Mutex
	lastID       int64
	repos        []*Repo
	tokens       map[string]Token
	ledger       []Request
	remaining    int
	reset        time.Time
	queriesLeft  int // GraphQL has a limit of its own.
	queriesReset time.Time
	throttle     *time.Duration // It is nil unless the next request is to be refused.
	pollInterval time.Duration
	outage       bool
	loseReply    bool
	quietLabels  bool
	clockOffset  time.Duration
	users        map[string]bool // These logins have done something, and so exist.
	released     chan struct{}   // It is nil unless requests are held.
}

// A Request is one line of the ledger.
type Request struct {
	Method, Path string // Path has the query too.
	Token        string
	Status       int
	Counted      bool // It counted against the primary rate limit.
	At           time.Time
}

// Start starts a server on a free port.
func Start(options Options) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	options.Limit = cmp.Or(options.Limit, 5000)
	s := &Server{URL: "http://" + listener.Addr().String(), options: options, tokens: map[string]Token{}, users: map[string]bool{}}
	s.http = &http.Server{Handler: s.routes(), ReadHeaderTimeout: time.Minute}
	go s.http.Serve(listener) //nolint:errcheck // it ends only by Close
	return s, nil
}

// Close stops the server.
func (s *Server) Close() {
	_ = s.http.Close()
	s.ReleaseRequests()
}

// lock locks the server, and returns what unlocks it.
func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

func (s *Server) newID() int64 {
	s.lastID = max(s.lastID, 1<<32) + 1 // As on GitHub, ids do not fit 32 bits.
	return s.lastID
}

// Requests returns every request so far, oldest first.
func (s *Server) Requests() []Request {
	defer s.lock()()
	return slices.Clone(s.ledger)
}

// Wait returns once done reports true, or with ctx's error. done may call any
// method. It is asked often, since a push to a folder gives no signal.
func (s *Server) Wait(ctx context.Context, done func() bool) error {
	for !done() {
		if err := sleep.For(ctx, 10*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// SetRemaining sets what is left of the primary limit, as if another program had spent the rest.
func (s *Server) SetRemaining(requests int, resetIn time.Duration) {
	defer s.lock()()
	s.remaining = requests
	s.reset = now().Add(resetIn)
}

// SetQueriesRemaining is [Server.SetRemaining] for GraphQL.
func (s *Server) SetQueriesRemaining(queries int, resetIn time.Duration) {
	defer s.lock()()
	s.queriesLeft = queries
	s.queriesReset = now().Add(resetIn)
}

// Throttle refuses the next request for the secondary limit. Zero sends no Retry-After.
func (s *Server) Throttle(retryAfter time.Duration) {
	defer s.lock()()
	s.throttle = &retryAfter
}

// SetPollInterval sets the X-Poll-Interval of every answer. Zero sends none.
func (s *Server) SetPollInterval(interval time.Duration) {
	defer s.lock()()
	s.pollInterval = interval
}

// SetOutage begins or ends a time in which everything answers 503.
func (s *Server) SetOutage(down bool) {
	defer s.lock()()
	s.outage = down
}

// LoseReply has the next write carried out, and its connection dropped unanswered.
func (s *Server) LoseReply() {
	defer s.lock()()
	s.loseReply = true
}

// SetQuietLabels says whether a change of labels leaves an issue's updated_at as it was, as it can on GitHub.
func (s *Server) SetQuietLabels(quiet bool) {
	defer s.lock()()
	s.quietLabels = quiet
}

// SetClockOffset is added to the real time in the issues, events, edits and comments that are made from now on.
// A negative one backdates them. It changes no other time.
func (s *Server) SetClockOffset(offset time.Duration) {
	defer s.lock()()
	s.clockOffset = offset
}

// stamp returns the time for an issue, an event, an edit or a comment.
func (s *Server) stamp() time.Time { return time.Now().Add(s.clockOffset).UTC().Truncate(time.Second) }

// now is in whole seconds, as GitHub's times are.
func now() time.Time { return time.Now().UTC().Truncate(time.Second) }
