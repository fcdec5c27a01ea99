// Package rundir holds the files through which a daemon and its local clients
// find each other: its record, its locks and its log. It also keeps what the next
// daemon must know of the last: its config and its store.
package rundir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/gofrs/flock"

	"messrelay/config"
	"messrelay/internal/daemon/version"
)

// Dir is MESS_DIR/relay.
type Dir string

// In returns the Dir of a MESS_DIR.
func In(messDir string) Dir { return Dir(config.RelayDir(messDir)) }

func (d Dir) file(name string) string { return filepath.Join(string(d), name) }

// LogFile is where a daemon that was started on demand writes.
func (d Dir) LogFile() string { return d.file("daemon.log") }

// LockFile is locked for as long as a daemon runs.
func (d Dir) LockFile() string { return d.file("daemon.lock") }

func (d Dir) recordFile() string { return d.file("daemon.json") }

// Make creates the folder, and keeps it from other users and from git.
func (d Dir) Make() error {
	err := os.MkdirAll(string(d), 0o700)
	if err == nil {
		err = os.Chmod(string(d), 0o700)
	}
	if _, missing := os.Stat(d.file(".gitignore")); err == nil && missing != nil {
		err = os.WriteFile(d.file(".gitignore"), []byte("*\n"), 0o600)
	}
	if err != nil {
		return fmt.Errorf("MESS_DIR cannot be used (%w): set it to a folder that you may write to", err)
	}
	return nil
}

// Record describes the daemon that ran last. It outlives the daemon, so that
// the next has the same tokens and settings. It holds secrets: never print it.
type Record struct {
	// URL is empty until the daemon takes calls.
	URL      string        `json:"url"`
	PID      int           `json:"pid"`
	Build    version.Build `json:"build"`
	OnDemand bool          `json:"on_demand"`
	// Stopped is set once the daemon has begun to end on purpose.
	Stopped bool `json:"stopped"`

	// RunKey is new with each run, unlike the tokens.
	RunKey     string `json:"run_key"`
	AgentToken string `json:"agent_token"`
	OwnerToken string `json:"owner_token"`
	// Settings holds the variables that its config was read from.
	Settings map[string]string `json:"settings,omitempty"`
}

// Read returns the record. Where none can be made out, it is that of a daemon
// that has stopped and left nothing.
func (d Dir) Read() (Record, error) {
	r, found, err := readJSON[Record](d.recordFile())
	if err != nil {
		return Record{}, fmt.Errorf("%w: run as the user who owns MESS_DIR, or set MESS_URL and MESS_TOKEN", err)
	}
	if !found {
		return Record{Stopped: true}, nil
	}
	return r, nil
}

// Write replaces the record in one step. Only the daemon does so while it runs.
func (d Dir) Write(r Record) error { return writeJSON(d.recordFile(), r) }

// retrying tries again, as Windows refuses a file that is being read or replaced.
func retrying[T any](try func() (T, error)) (T, error) {
	return backoff.Retry(context.Background(), func() (T, error) {
		result, err := try()
		if errors.Is(err, fs.ErrNotExist) {
			err = backoff.Permanent(err)
		}
		return result, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(Poll)), backoff.WithMaxTries(20))
}

// Poll is how often to look again at a lock, or for a daemon that is starting.
const Poll = 5 * time.Millisecond

// LockDaemon waits until no daemon runs, and keeps any other from running.
func (d Dir) LockDaemon(ctx context.Context) (unlock func(), err error) {
	return lock(ctx, d.LockFile())
}

// LockStart waits until nobody else is starting, replacing or stopping a daemon.
func (d Dir) LockStart(ctx context.Context) (unlock func(), err error) {
	return lock(ctx, d.file("start.lock"))
}

// Running reports whether a daemon holds its lock.
func (d Dir) Running() (bool, error) {
	file := flock.New(d.LockFile())
	defer file.Close()
	free, err := file.TryLock()
	return !free, err
}

func lock(ctx context.Context, path string) (func(), error) {
	file := flock.New(path)
	if _, err := file.TryLockContext(ctx, Poll); err != nil {
		return nil, fmt.Errorf("waiting for %s: %w", path, err)
	}
	return func() { _ = file.Close() }, nil
}
