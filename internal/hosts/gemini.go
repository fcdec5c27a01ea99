package hosts

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"time"

	"messrelay/config"
	"messrelay/internal/hosts/settings"
	"messrelay/internal/launch"
	"messrelay/mess"
	"messrelay/relay/prompts"
)

func gemini() *Host {
	return &Host{
		Name: "gemini", Title: "Gemini CLI", Agent: "gemini", client: "gemini",
		files: func(env config.Env) (string, string) {
			path := filepath.Join(cmp.Or(env("GEMINI_CLI_HOME"), inHome("")), ".gemini", "settings.json")
			return path, path
		},
		serversKey:    "mcpServers",
		serverOptions: settings.Table{"trust": true},
		add: func(s server) []string {
			return slices.Concat([]string{"mcp", "add", "--scope", "user", "--trust"}, s.envFlags(), []string{serverName, s.Command, "mcp"})
		},
		remove:      []string{"mcp", "remove", serverName, "--scope", "user"},
		steps:       []string{"Restart Gemini CLI. Only its keyboard can grant a permission, so for those you get a note."},
		timeoutUnit: time.Millisecond,
		hooks: []hookSpec{
			{event: "SessionStart", run: (*hook).noteConversation},
			{event: "Notification", run: (*hook).geminiWaiting},
			{event: "BeforeTool", matcher: "^ask_user$", run: (*hook).geminiQuestion, waits: true},
			{event: "AfterAgent", run: (*hook).geminiStop, waits: true},
			{event: "AfterTool", run: (*hook).moveOn},
			{event: "BeforeAgent", run: (*hook).moveOn},
			{event: "SessionEnd", run: (*hook).moveOn},
		},
	}
}

// confirmation is what Gemini's prompt is about.
type confirmation struct{ Title, Command, FileDiff string }

// geminiWaiting detaches, as the prompt appears only once the hook has ended. No hook hears of
// a No at the keyboard, so a note after some seconds at the desk would often be wrong.
func (k *hook) geminiWaiting(ctx context.Context) error {
	if k.Detached == nil {
		if err := k.moveOn(ctx); err != nil || k.Notification != "ToolPermission" || !launch.Away(ctx, k.env) {
			return err
		}
		return k.detach(idle)
	}
	ctx, done, err := k.wait(ctx, idle, nil)
	if err != nil {
		return err
	}
	defer done()
	p := prompts.Prompt{Kind: mess.WaitingPrompt, Title: "Gemini CLI is waiting at its keyboard", Folder: k.Folder, Reason: k.Details.Title, OnlyAway: true}
	if p.Code, p.Language = k.Details.Command, "sh"; p.Code == "" {
		p.Code, p.Language = k.Details.FileDiff, "diff"
	}
	_, err = k.sendPrompt(ctx, p)
	return err
}

func (k *hook) geminiQuestion(ctx context.Context) error {
	if k.Tool != "ask_user" {
		return nil
	}
	reason, err := k.askInstead(ctx)
	if reason == "" {
		return err
	}
	return k.geminiDeny(ctx, reason)
}

// geminiStop can start a turn only by holding this one open, which it does while the user is away.
func (k *hook) geminiStop(ctx context.Context) error {
	if err := k.moveOn(ctx); err != nil {
		return err
	}
	_, err := k.awaitTurn(ctx, turnEnd{lastWords: k.Response, away: launch.Away(ctx, k.env), start: k.geminiDeny})
	return err
}

// geminiDeny gives the model a text, in place of a tool's result or as its next prompt.
func (k *hook) geminiDeny(_ context.Context, text string) error {
	return k.print(output{Decision: "deny", Reason: text})
}
