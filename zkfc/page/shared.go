package page

import (
	"sync"
	"time"
)

// freshFor is how long an answer serves further callers, from its arrival.
const freshFor = time.Second

// shared makes one fetch serve all who ask while it runs or soon after.
type shared[T any] struct {
	// fetch must keep to a deadline, since callers wait for it.
	fetch func() T

	mu      sync.Mutex
	current *answer[T]
}

type answer[T any] struct {
	ready chan struct{}
	value T
}

func (s *shared[T]) get() T {
	s.mu.Lock()
	a, first := s.current, s.current == nil
	if first {
		a = &answer[T]{ready: make(chan struct{})}
		s.current = a
	}
	s.mu.Unlock()
	if !first {
		<-a.ready
		return a.value
	}
	defer func() {
		close(a.ready)
		time.AfterFunc(freshFor, s.forget)
	}()
	a.value = s.fetch()
	return a.value
}

func (s *shared[T]) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = nil
}
