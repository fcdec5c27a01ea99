package postgres

import "time"

// signal wakes one goroutine. Raising it twice is the same as once.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// whenever does work each time that a signal is raised, and again after it fails.
// It is for all that the listener must not wait for.
func (s *Store) whenever(raised signal, work func() error) {
	for s.closing.Err() == nil {
		select {
		case <-raised:
			if work() != nil {
				raised.raise()
				s.pause()
			}
		case <-s.closing.Done():
		}
	}
}

func (s *Store) pause() {
	select {
	case <-time.After(retryPause):
	case <-s.closing.Done():
	}
}
