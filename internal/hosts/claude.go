package hosts

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"messrelay/config"
	"messrelay/internal/launch"
	"messrelay/mess"
	"messrelay/relay/prompts"
)

// deskSeconds is how long a prompt waits for the keyboard alone.
const deskSeconds = 30

func claude() *Host {
	return &Host{
		Name: "claude", Title: "Claude Code", Agent: "claude-code", client: "claude-code", projectVariable: "CLAUDE_PROJECT_DIR",
		files: func(env config.Env) (string, string) {
			return filepath.Join(cmp.Or(env("CLAUDE_CONFIG_DIR"), inHome("")), ".claude.json"), filepath.Join(claudeDir(env), "settings.json")
		},
		serversKey: "mcpServers",
		allowRule:  "mcp__" + serverName,
		add: func(s server) []string {
			return slices.Concat([]string{"mcp", "add", serverName, "--scope", "user"}, s.envFlags(), []string{"--", s.Command, "mcp"})
		},
		remove:      []string{"mcp", "remove", serverName, "--scope", "user"},
		steps:       []string{"Restart Claude Code."},
		timeoutUnit: time.Second,
		hooks: []hookSpec{
			{event: "SessionStart", run: (*hook).noteConversation},
			{event: "PermissionRequest", run: (*hook).claudePrompt, waits: true},
			{event: "PostToolUse", run: (*hook).toolHasRun},
			{event: "PostToolUseFailure", run: (*hook).toolHasRun},
			{event: "Stop", run: (*hook).claudeStop, waits: true, rewakes: true},
			{event: "UserPromptSubmit", run: (*hook).moveOn},
			{event: "SessionEnd", run: (*hook).moveOn},
		},
	}
}

func claudeDir(env config.Env) string { return cmp.Or(env("CLAUDE_CONFIG_DIR"), inHome(".claude")) }

// headless is true under -p, where there is no prompt and every hook holds up a script.
func (k *hook) headless() bool {
	return k.env("CLAUDE_CODE_SESSION_ATTENDED") == "0" || k.env("CLAUDE_CODE_ENTRYPOINT") == "sdk-cli"
}

// claudePrompt runs beside the terminal's prompt, and the first answer wins.
func (k *hook) claudePrompt(ctx context.Context) error {
	p, allow, allowedBy := k.permission(), verdict{}, prompts.Allowed
	rule, updates := forConversation(k.Suggestions)
	switch k.Tool {
	case "AskUserQuestion":
		p, allow.Input, allowedBy = k.questions(), k.arguments(), prompts.Answered
	case "ExitPlanMode":
		p = prompts.Prompt{Kind: mess.PlanPrompt, Title: "Carry out this plan?", Text: k.input().Plan, Folder: k.Folder}
		// A bare allow is ignored. In this mode, each edit still needs its own permission.
		allow = verdict{Input: k.arguments(), Updates: []update{{Type: "setMode", Mode: "default", Destination: "session"}}}
	default:
		p.Rule = rule
	}
	p.AfterSeconds, p.OnlyAway = deskSeconds, k.headless()
	d, err := k.ask(ctx, p, k.claudeAnswered())
	switch {
	case err != nil:
		return err
	case d.Outcome == prompts.AllowedByRule && p.Rule != "":
		allow.Updates, allowedBy = updates, d.Outcome
	case d.Outcome == prompts.Answered && p.Kind == mess.QuestionPrompt:
		allow.Input["answers"], _ = json.Marshal(k.answers(d)) // Strings always encode.
	}
	if d.Outcome == allowedBy {
		if err := k.state.write(k.allowedMarkers()+strconv.Itoa(k.pid), nil); err != nil {
			return err
		}
	}
	return k.decide(d, allow, allowedBy)
}

// claudeAnswered watches the status that Claude Code keeps for its process. A Yes at the
// keyboard reaches no hook until the tool has run, which may take minutes.
func (k *hook) claudeAnswered() func() bool {
	path, prompted := filepath.Join(claudeDir(k.env), "sessions", strconv.Itoa(k.hostPID)+".json"), false
	return func() bool {
		status := load[struct{ Status string }](path).Status
		prompted = prompted || status == "waiting"
		return prompted && status != "" && status != "waiting"
	}
}

// allowedMarkers is the prefix of the files which say that a card has allowed a call with this callID.
func (k *hook) allowedMarkers() string {
	return k.state.path("allowed", k.Conversation, k.callID()) + "-"
}

// toolHasRun withdraws the call's card, as the keyboard must have allowed it. If a card allowed
// it, any card that is still open is that of a second, identical call, and stays.
func (k *hook) toolHasRun(context.Context) error {
	if allowed := k.state.withPrefix(k.allowedMarkers()); len(allowed) > 0 {
		return os.RemoveAll(allowed[0])
	}
	return k.endWaits(k.callID())
}

func (k *hook) claudeStop(ctx context.Context) error {
	if err := k.moveOn(ctx); err != nil {
		return err
	}
	_, err := k.awaitTurn(ctx, turnEnd{
		lastWords: k.LastMessage, away: launch.Away(ctx, k.env), lingers: !k.headless(), settle: time.Second,
		start: func(_ context.Context, text string) error {
			_, err := fmt.Fprintln(k.stderr, text)
			return cmp.Or(err, ErrRewake)
		},
	})
	return err
}

// update is a change to Claude Code's permissions.
type update struct {
	Type        string   `json:"type"`
	Destination string   `json:"destination"`
	Mode        string   `json:"mode,omitempty"`
	Directories []string `json:"directories,omitempty"`
	Behavior    string   `json:"behavior,omitempty"`
	Rules       []struct {
		Tool    string `json:"toolName"`
		Content string `json:"ruleContent,omitempty"`
	} `json:"rules,omitempty"`
}

// forConversation keeps the suggestions that it can spell out, and has them end with the conversation.
func forConversation(suggestions []update) (rule string, updates []update) {
	var parts []string
	for _, u := range suggestions {
		before := len(parts)
		switch {
		case u.Type == "setMode" && u.Mode == "acceptEdits":
			parts = append(parts, "edits to files in its folders, and commands such as rm and mv on them")
		case u.Type == "addDirectories" && len(u.Directories) > 0:
			parts = append(parts, "working in "+strings.Join(u.Directories, " and "))
		case u.Type == "addRules" && u.Behavior == "allow":
			for _, r := range u.Rules {
				if r.Content == "" {
					parts = append(parts, "any use of "+r.Tool)
				} else {
					parts = append(parts, r.Tool+"("+r.Content+")")
				}
			}
		}
		if u.Destination = "session"; len(parts) > before {
			updates = append(updates, u)
		}
	}
	if len(parts) == 0 {
		return "", nil
	}
	return "Allow " + strings.Join(parts, "; and "), updates
}
