package pool

import "sync"

// turns lets anyone ask a goroutine to take a turn, and wait for the end of that. It is safe for concurrent use.
type turns struct {
	asked chan struct{}

	mu   sync.Mutex
	next chan struct{} // It is closed when the next turn to begin has ended.
}

func newTurns() *turns { return &turns{asked: make(chan struct{}, 1), next: make(chan struct{})} }

// ask asks for a turn, and returns a channel that is closed once one that began after the call has ended.
func (t *turns) ask() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	select {
	case t.asked <- struct{}{}:
	default: // One has been asked for already.
	}
	return t.next
}

// take calls do as one turn.
func (t *turns) take(do func() error) error {
	t.mu.Lock()
	ended := t.next
	t.next = make(chan struct{})
	select {
	case <-t.asked:
	default:
	}
	t.mu.Unlock()
	defer close(ended)
	return do()
}

// requests are what other goroutines have left for the syncer's next pass. It is safe for concurrent use.
type requests struct {
	mu        sync.Mutex
	withdrawn []string // the runs whose rows no longer are as they were published
	wanted    []string // the runs of which a copy is wanted
}

func (q *requests) noteWithdrawn(id string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.withdrawn = append(q.withdrawn, id)
}

func (q *requests) want(id string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.wanted = append(q.wanted, id)
}

func (q *requests) take() (withdrawn, wanted []string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	withdrawn, wanted = q.withdrawn, q.wanted
	q.withdrawn = nil
	q.wanted = nil
	return withdrawn, wanted
}
