package bolt

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

var (
	// ErrDamaged is wrapped by the errors that say that a store's files are corrupt.
	ErrDamaged = errors.New("damaged")
	errBug     = errors.New("this is a bug in mess-relay, and the store is unharmed")
)

func (s *Store) damaged(cause error) error {
	return fmt.Errorf("%s is %w (%w); restore a backup with `mess-relay restore --replace FILE`, or move its folder away to start empty", s.path, ErrDamaged, cause)
}

// guarded makes an error of a panic. bbolt meets a corrupt page with a panic of its
// own or a memory fault. Any other is no reason to tell someone to give up their store.
func (s *Store) guarded(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		problem := recover()
		if _, fault := problem.(interface{ Addr() uintptr }); fault || problem != nil && panickedInBbolt() {
			err = s.damaged(fmt.Errorf("%v", problem))
		} else if problem != nil {
			err = fmt.Errorf("%v; %w\n%s", problem, errBug, debug.Stack())
		}
	}()
	return use()
}

// panickedInBbolt must be called directly by the deferred function that recovers.
func panickedInBbolt() bool {
	const ownFrames = 3 // runtime.Callers, this function and its caller
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(ownFrames, callers[:])])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return strings.HasPrefix(frame.Function, "go.etcd.io/bbolt")
		}
	}
}
