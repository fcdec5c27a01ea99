package config

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"strconv"
	"time"

	"github.com/fsnotify/fsnotify"

	"messrelay/channels"
)

const (
	// settleTime lets an editor finish saving.
	settleTime = 150 * time.Millisecond
	// rescanTime catches what sends no event: a new folder, a moved link, a network drive.
	rescanTime = 2 * time.Second
)

// Watch calls changed with what Read gives, each time that the contents of the
// config file or of a token file change. It returns once it is watching, and
// makes its calls one at a time from another goroutine until ctx ends.
//
// Each func in also returns a fingerprint of other files that the config names, such
// as templates. A change in a fingerprint counts too.
func Watch(ctx context.Context, drivers channels.Drivers, env Env, changed func(Config, Source, error), also ...func(Config) string) {
	w := &watcher{drivers: drivers, env: env, changed: changed, also: also}
	// Should the system have no watches to spare, rescans do the job alone.
	w.events, _ = fsnotify.NewWatcher()
	w.reported, _, _, _ = w.look()
	go w.run(ctx)
}

type watcher struct {
	drivers channels.Drivers
	env     Env
	changed func(Config, Source, error)
	also    []func(Config) string
	events  *fsnotify.Watcher
	// The files' contents by path: as last reported to the caller, and as last read.
	reported, seen map[string]string
}

func (w *watcher) look() (files map[string]string, c Config, source Source, err error) {
	l := newLoader(w.drivers, w.env)
	c, source, err = l.read()
	w.seen = l.files
	for path := range l.files {
		if w.events != nil {
			// The folder, since editors replace the file. One that is missing is tried again.
			_ = w.events.Add(filepath.Dir(path))
		}
	}
	for i, sum := range w.also {
		l.files[strconv.Itoa(i)] = sum(c) // Paths are absolute, so none is a number.
	}
	l.files["being written"] = strconv.FormatBool(errors.Is(err, ErrBeingWritten))
	return l.files, c, source, err
}

func (w *watcher) run(ctx context.Context) {
	var events <-chan fsnotify.Event
	var failures <-chan error
	if w.events != nil {
		defer w.events.Close()
		events, failures = w.events.Events, w.events.Errors
	}
	timer := time.NewTimer(settleTime)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-events:
			if _, ours := w.seen[event.Name]; ours {
				timer.Reset(settleTime / 3)
			}
		case <-failures: //nolint:errcheck // The timer finds what the watcher missed.
		case <-timer.C:
			timer.Reset(w.check())
		}
	}
}

// check reports a change once two looks agree on it, and says when to look again.
func (w *watcher) check() time.Duration {
	before := w.seen
	files, c, source, err := w.look()
	if !maps.Equal(files, before) {
		return settleTime
	}
	if !maps.Equal(files, w.reported) {
		w.reported = files
		w.changed(c, source, err)
	}
	if errors.Is(err, ErrBeingWritten) {
		return settleTime // Closing a file sends no event.
	}
	return rescanTime
}
