package hosts

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"messrelay/internal/launch"
	"messrelay/internal/sleep"
)

// A hook that waits has a marker file, named for the conversation and for what it waits on: a
// callID, or idle. A later hook ends the wait by removing that file.

// idle is the subject of a wait that lasts until the user comes to the keyboard.
const idle = "idle"

// moveOn ends what waited for the user, who has come to the keyboard.
func (k *hook) moveOn(context.Context) error { return k.endWaits(idle) }

// endWaits ends the conversation's hooks that wait on a subject.
func (k *hook) endWaits(subject string) error {
	for _, marker := range k.state.withPrefix(k.state.path("waiting", k.Conversation, subject)) {
		if err := os.RemoveAll(marker); err != nil {
			return err
		}
	}
	return nil
}

// marker is the file of this hook's wait on a subject. A hook makes it before it detaches, so
// that nothing can end the wait unnoticed in between.
func (k *hook) marker(subject string) (path string, err error) {
	path = k.state.path("waiting", k.Conversation, subject) + "-" + strconv.Itoa(k.pid)
	if k.Detached != nil {
		return path, nil
	}
	return path, k.state.write(path, nil)
}

// wait returns a context that ends on endWaits, when the host has gone, or when over says so.
func (k *hook) wait(ctx context.Context, subject string, over func() bool) (_ context.Context, done func(), err error) {
	marker, err := k.marker(subject)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		for sleep.For(ctx, watchEvery) == nil {
			if _, err := os.Stat(marker); err != nil || k.hostHasGone() || over != nil && over() {
				return
			}
		}
	}()
	return ctx, func() {
		cancel()
		_ = os.Remove(marker) // The sweep takes what is left.
	}, nil
}

// detach hands the event to a copy of this hook, so that the host need not wait.
func (k *hook) detach(subject string) error {
	_, err := k.marker(subject)
	program, errProgram := os.Executable()
	if err := cmp.Or(err, errProgram); err != nil {
		return err
	}
	input, feed, err := os.Pipe()
	if err != nil {
		return err
	}
	defer feed.Close()
	_, err = launch.Detach(func() *exec.Cmd {
		cmd := exec.Command(program, "hook", k.host.Name)
		cmd.Stdin = input
		return cmd
	})
	if err := cmp.Or(err, input.Close()); err != nil {
		return err
	}
	e := k.event
	e.Detached = &detached{k.pid, k.hostPID}
	return json.NewEncoder(feed).Encode(e)
}

// hostHasGone also asks whose child the hook is, as a dead process takes signals until its own
// parent has waited for it.
func (k *hook) hostHasGone() bool {
	return k.Detached == nil && os.Getppid() != k.hostPID || !isRunning(k.hostPID)
}

func isRunning(pid int) bool {
	p, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	defer p.Release() //nolint:errcheck // It only frees a handle.
	return !errors.Is(p.Signal(syscall.Signal(0)), os.ErrProcessDone)
}
