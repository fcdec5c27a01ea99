package hosts

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"messrelay/config"
	"messrelay/internal/hosts/settings"
	"messrelay/internal/launch"
	"messrelay/relay/prompts"
)

const trustStep = "Start Codex in a terminal, and trust the new hooks when it asks. Until then it skips them."

func codex() *Host {
	return &Host{
		Name: "codex", Title: "Codex", Agent: "codex", client: "codex",
		files:         codexFiles,
		serversKey:    "mcp_servers",
		serverOptions: settings.Table{"default_tools_approval_mode": "approve"},
		add: func(s server) []string {
			return slices.Concat([]string{"mcp", "add", serverName}, s.envFlags(), []string{"--", s.Command, "mcp"})
		},
		remove:      []string{"mcp", "remove", serverName},
		steps:       []string{trustStep},
		check:       checkCodexTrust,
		timeoutUnit: time.Second,
		hooks: []hookSpec{
			{event: "PermissionRequest", run: (*hook).codexPermission, waits: true},
			{event: "PreToolUse", matcher: "^request_user_input(_async)?$", run: (*hook).codexQuestion, waits: true},
			{event: "Stop", run: (*hook).codexStop, waits: true},
			{event: "UserPromptSubmit", run: (*hook).moveOn},
			{event: "SessionEnd", run: (*hook).moveOn},
		},
	}
}

func codexFiles(env config.Env) (servers, hooks string) {
	dir := cmp.Or(env("CODEX_HOME"), inHome(".codex"))
	return filepath.Join(dir, "config.toml"), filepath.Join(dir, "hooks.json")
}

// checkCodexTrust cannot tell whether a trusted hook has changed since.
func checkCodexTrust(env config.Env) string {
	var file struct {
		Hooks struct{ State settings.Table }
	}
	servers, _ := codexFiles(env)
	err := settings.Read(servers, &file)
	if err == nil && slices.ContainsFunc(slices.Collect(maps.Keys(file.Hooks.State)), func(key string) bool {
		return strings.Contains(key, "hooks.json:permission_request:")
	}) {
		return ""
	}
	return "Codex skips the hooks until they are trusted: start it in a terminal, and trust them when it asks"
}

// codexPermission leaves the desk alone, as Codex shows no prompt while a hook runs.
func (k *hook) codexPermission(ctx context.Context) error {
	p := k.permission()
	p.OnlyAway = true
	d, err := k.ask(ctx, p, nil)
	if err != nil {
		return err
	}
	return k.decide(d, verdict{}, prompts.Allowed)
}

func (k *hook) codexQuestion(ctx context.Context) error {
	if !strings.HasPrefix(k.Tool, "request_user_input") {
		return nil
	}
	reason, err := k.askInstead(ctx)
	if reason == "" {
		return err
	}
	return k.print(output{Specific: specificOutput{Event: k.Name, Decision: "deny", Reason: reason}})
}

// codexStop holds the turn open while the user is away. Otherwise it frees the terminal, and
// waits for news in the background.
func (k *hook) codexStop(ctx context.Context) error {
	if k.Detached != nil {
		_, err := k.awaitTurn(ctx, turnEnd{lingers: true, start: k.codexQueue})
		return err
	}
	if err := k.moveOn(ctx); err != nil {
		return err
	}
	end := turnEnd{start: func(_ context.Context, text string) error { return k.print(output{Decision: "block", Reason: text}) }}
	if end.away = launch.Away(ctx, k.env); end.away {
		end.lastWords = strings.TrimSpace(k.LastMessage + "\n\n" + codexPlan(k.Transcript))
	}
	started, err := k.awaitTurn(ctx, end)
	if started || err != nil || !k.expectsNews() {
		return err
	}
	return k.detach(idle)
}

var proposedPlan = regexp.MustCompile(`(?s)<proposed_plan>(.*)</proposed_plan>`)

// codexPlan returns the plan in the model's last message, if it has one. No hook is given it.
func codexPlan(transcript string) string {
	data, _ := os.ReadFile(transcript) // Without it, the note has only the last words.
	for _, line := range slices.Backward(bytes.Split(data, []byte("\n"))) {
		var entry struct {
			Payload struct {
				Role    string
				Content []struct{ Text string }
			}
		}
		if json.Unmarshal(line, &entry) != nil || entry.Payload.Role != "assistant" {
			continue
		}
		for _, part := range entry.Payload.Content {
			if found := proposedPlan.FindStringSubmatch(part.Text); found != nil {
				return strings.TrimSpace(found[1]) + "\n\n*Only the keyboard can approve this plan. A reply can change it.*"
			}
		}
		break
	}
	return ""
}

func (k *hook) codexQueue(ctx context.Context, text string) error {
	// The turn that this starts ends the hook's wait, which must not end the command.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "codex", "queue", "--thread", k.Conversation, "--message", text)
	out, err := cmd.CombinedOutput()
	switch {
	case err == nil:
		return nil
	case cmd.ProcessState != nil && !cmd.ProcessState.Exited():
		return errUnconfirmed
	}
	return fmt.Errorf("codex queue: %w %s", err, strings.TrimSpace(string(out)))
}
