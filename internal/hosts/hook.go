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
	"slices"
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
	ctx, done, err := k.wait(ctx, k.callID(), answered)
	if err != nil {
		return d, err
	}
	defer done()
	return k.sendPrompt(ctx, p)
}

// sendPrompt waits for the relay's decision, and gives none once ctx has ended.
func (k *hook) sendPrompt(ctx context.Context, p prompts.Prompt) (none prompts.Decision, err error) {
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

// callID names a tool call alike in its prompt's hook and in the hook after it has run. The host
// gives a prompt no ID, and the call's other arguments may change in between.
func (k *hook) callID() string {
	in := k.input()
	what := cmp.Or(in.Command, in.File, in.Plan, string(k.Input))
	if len(in.Questions) > 0 {
		what = in.Questions[0].text()
	}
	return k.Subagent + " " + k.Tool + " " + what
}

// noteConversation tells the host's MCP server which conversation the host is now in.
func (k *hook) noteConversation(context.Context) error {
	k.state.sweep()
	return k.state.write(k.state.processFile(k.hostPID), process{k.host.Name, k.Conversation})
}
