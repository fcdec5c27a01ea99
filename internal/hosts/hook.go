package hosts

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"time"

	"messrelay/config"
	"messrelay/internal/launch"
	"messrelay/internal/plaintext"
	"messrelay/relay"
	"messrelay/relay/ops"
	"messrelay/relay/prompts"
	"messrelay/relay/requests"
)

const (
	// longestWait is how long a prompt stays open, and how long after a turn an answer starts the next.
	longestWait = relay.MaxWait
	// watchEvery is how often a waiting hook looks whether it still has reason to.
	watchEvery = 200 * time.Millisecond
)

// event is a hook's input. The hosts agree on what they share of it.
type event struct {
	Name         string `json:"hook_event_name"`
	Conversation string `json:"session_id"`
	Folder       string `json:"cwd"`
	Transcript   string `json:"transcript_path"`
	Subagent     string `json:"agent_id"`

	Tool        string          `json:"tool_name"`
	Input       json.RawMessage `json:"tool_input,omitempty"`
	Suggestions []update        `json:"permission_suggestions"`

	LastMessage  string       `json:"last_assistant_message"`
	Response     string       `json:"prompt_response"`
	Notification string       `json:"notification_type"`
	Details      confirmation `json:"details"`

	// Detached is set by a hook for the copy of itself that waits on in the background.
	Detached *detached `json:"mess_relay_detached"`
}

type detached struct{ PID, HostPID int }

// hook is one run of `mess-relay hook`.
type hook struct {
	event
	host           *Host
	env            config.Env
	client         config.Client
	state          state
	pid, hostPID   int
	stdout, stderr io.Writer
}

// ErrRewake is no failure: the hook must exit with 2, which has the host start a turn.
var ErrRewake = errors.New("start a turn")

// Hook answers one event. Whatever goes wrong, it prints no decision, so the host makes its own.
func (h *Host) Hook(ctx context.Context, env config.Env, stdin io.Reader, stdout, stderr io.Writer) error {
	k := &hook{host: h, pid: os.Getpid(), hostPID: os.Getppid(), stdout: stdout, stderr: stderr}
	if err := json.NewDecoder(plaintext.NewReader(stdin)).Decode(&k.event); err != nil {
		return fmt.Errorf("stdin is not a hook's input: %w", err)
	}
	i := slices.IndexFunc(h.hooks, func(spec hookSpec) bool { return spec.event == k.Name })
	if i < 0 {
		return nil
	}
	if k.Detached != nil {
		k.pid, k.hostPID = k.Detached.PID, k.Detached.HostPID
	}
	server, err := h.server(env)
	if err != nil {
		return err
	}
	k.env = h.environment(env, server)
	if k.client, err = config.LoadClient(k.env); err != nil {
		return err
	}
	k.state = stateOf(k.client)
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	return h.hooks[i].run(k, ctx)
}

func (k *hook) print(o output) error { return json.NewEncoder(k.stdout).Encode(o) }

func (k *hook) workplace() requests.Workplace {
	return k.host.workplace(k.env, k.Folder, k.Conversation)
}

func (k *hook) exchange(opts launch.Options) (*launch.Exchange, error) {
	opts.Env, opts.AsAgent, opts.Purpose, opts.Log = k.env, true, launch.Reads, slog.New(slog.DiscardHandler)
	return launch.New(opts)
}

// ask puts a prompt to people, until they decide or the wait on its tool call ends. The relay
// then withdraws the card. answered, if given, reports that the keyboard has answered.
func (k *hook) ask(ctx context.Context, p prompts.Prompt, answered func() bool) (d prompts.Decision, err error) {
	if p.OnlyAway && !launch.Away(ctx, k.env) {
		return d, nil
	}
	ctx, done, err := k.wait(ctx, k.call(), answered)
	if err != nil {
		return d, err
	}
	defer done()
	return k.put(ctx, p)
}

// put gives no decision once ctx has ended.
func (k *hook) put(ctx context.Context, p prompts.Prompt) (none prompts.Decision, err error) {
	exchange, err := k.exchange(launch.Options{})
	if err != nil {
		return none, err
	}
	defer exchange.Close()
	p.Workplace, p.Timeout = k.workplace(), longestWait
	decision, err := ops.Prompt.Call(ctx, exchange, p)
	if ctx.Err() != nil {
		return none, nil
	}
	return decision, err
}

// call is the subject of a wait on a tool call. A prompt has no ID, and the call's other
// arguments may have changed by the time that it has run.
func (k *hook) call() string {
	in := k.input()
	what := cmp.Or(in.Command, in.File, in.Plan, string(k.Input))
	if len(in.Questions) > 0 {
		what = in.Questions[0].text()
	}
	return k.Subagent + " " + k.Tool + " " + what
}

// begin notes the conversation that the host's process has gone over to.
func (k *hook) begin(context.Context) error {
	k.state.sweep()
	return k.state.write(k.state.processFile(k.hostPID), process{k.host.Name, k.Conversation})
}

// idle is the subject of what waits until the conversation moves on.
const idle = "idle"

// moveOn ends what waited for the user, who has come to the keyboard.
func (k *hook) moveOn(context.Context) error { return k.endWaits(idle) }

// endWaits ends the conversation's hooks that wait on a subject.
func (k *hook) endWaits(subject string) error {
	for _, marker := range k.state.starting(k.state.path("waiting", k.Conversation, subject)) {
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
		for pause(ctx, watchEvery) {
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

// pause reports whether ctx has outlasted it.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
