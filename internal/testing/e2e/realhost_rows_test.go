//go:build realhosts

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"messrelay/channels"
)

func bash(command string) step {
	return step{tool: "Bash", input: fmt.Sprintf(`{"command": %q}`, command)}
}

func TestRealClaudeCodeHeadless(t *testing.T) {
	h := newRealHost(t, "claude")
	h.will(asksAboutTheDoor, bash("touch refused"))
	h.headless("claude", "-p", "--permission-mode", "manual", "Go").wait().is(t, 0)
	h.succeeds("cancel", h.asked("claude-code"))

	h.succeeds("away")
	h.will(bash("touch allowed"), bash("touch denied"), step{text: "That is all."})
	run := h.headless("claude", "-p", "--permission-mode", "manual", "Go")
	h.decide(h.prompt("touch allowed", h.project), channels.ActAllow)
	h.succeeds("reply", h.prompt("touch denied"), "yes but only in staging")
	h.hears("only in staging")
	h.instruct("That is all.")
	h.succeeds("back")
	if run.wait().is(t, 0); !h.made("allowed") || h.made("denied") || h.made("refused") {
		t.Error("what ran is not what was allowed")
	}
}

func TestRealClaudeCodeInATerminal(t *testing.T) {
	h := newRealHost(t, "claude")
	h.succeeds("away")
	plan := step{tool: "ExitPlanMode", input: "{}"}
	notes := h.project + "/notes.txt"
	h.will(
		step{tool: "AskUserQuestion", input: "{" + twoQuestions + "}"},
		step{tool: "Write", input: `{"file_path": "PLAN_FILE", "content": "# Plan\n1. Edit the notes"}`}, plan, plan,
		step{tool: "Read", input: fmt.Sprintf(`{"file_path": %q}`, notes)},
		step{tool: "Edit", input: fmt.Sprintf(`{"file_path": %q, "old_string": "one", "new_string": "two"}`, notes)},
		bash("node -e 1"), bash("node -e 1"), step{text: "That is all."},
	)
	h.inTerminal("claude --permission-mode plan Go")
	h.succeeds("reply", h.prompt("Which colour?"), "1: grey\n2: S, M")
	h.hears("S, M")
	h.succeeds("reply", h.prompt("Carry out this plan?", "Edit the notes"), "Use fewer steps")
	h.hears("Use fewer steps")
	h.decide(h.prompt("Carry out this plan?"), channels.ActAllow)
	h.decide(h.prompt("-one\n+two"), channels.ActAllow)
	h.decide(h.prompt("node -e 1", "Allow Bash("), channels.ActAllowRule)
	h.instruct("That is all.")
	contains(t, h.contents("shop/notes.txt"), "two")
	if h.made(".claude/settings.local.json") {
		t.Error("the rule has outlived the conversation")
	}

	// The keyboard withdraws cards: by typing, by a Yes to a slow command, and by Esc.
	h.say(bash("node -e 'setTimeout(() => {}, 12000)'"), bash("touch escaped"))
	h.prompt("setTimeout")
	h.shows("Do you want to proceed?")
	h.press("Enter")
	h.noPrompts()
	if _, turns := h.hasHeard(""); turns != 1 {
		t.Error("the card outlasted the command")
	}
	h.prompt("touch escaped")
	h.press("Escape")
	h.noPrompts()

	h.succeeds("back")
	h.press("/clear", "Enter")
	h.isWokenOnce("claude-code")

	h.say(bash("touch late"))
	h.shows("Do you want to proceed?")
	shown := time.Now()
	h.prompt("touch late")
	if waited := time.Since(shown); waited < 25*time.Second {
		t.Errorf("at the desk, the card came after %s", waited)
	}
	h.killHost()
	h.noPrompts()
}

func shell(command string) step {
	return step{tool: "exec_command", input: fmt.Sprintf(`{"cmd": %q, "sandbox_permissions": "require_escalated", "justification": "May I?"}`, command)}
}

func TestRealCodexHeadless(t *testing.T) {
	h := newRealHost(t, "codex")
	h.succeeds("away")
	h.will(asksAboutTheDoor, shell("touch allowed"), shell("touch denied"), step{text: "That is all."})
	run := h.headless("codex", "exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", "-c", `approval_policy="on-request"`, "Go")
	h.decide(h.prompt("touch allowed", h.project), channels.ActAllow)
	h.succeeds("reply", h.prompt("touch denied"), "yes but only in staging")
	h.hears("only in staging")
	h.instruct("That is all.")
	ref := h.asked("codex")
	h.succeeds("done", ref, "Yes")
	h.hears(ref + " has news")
	h.succeeds("back")
	if run.wait().is(t, 0); !h.made("allowed") || h.made("denied") {
		t.Error("what ran is not what was allowed")
	}
}

func TestRealCodexInATerminal(t *testing.T) {
	h := newRealHost(t, "codex")
	h.inTerminal("codex --sandbox read-only --ask-for-approval on-request")
	h.shows("Trust all")
	h.press("2", "Enter")
	h.eventually("doctor sees the trust", func() bool { return strings.Contains(h.succeeds("doctor"), "Codex is connected") })

	h.say(shell("touch typed"), step{text: "Allowed at the desk."})
	h.shows("Would you like to run")
	h.press("Enter")
	h.shows("Allowed at the desk.")
	h.isWokenOnce("codex")

	h.succeeds("away")
	h.say(shell("touch allowed"), shell("apply_patch <<'E'\n*** Begin Patch\n*** Add File: patched\n+one\n*** End Patch\nE"), step{text: "That is all."})
	h.decide(h.prompt("touch allowed"), channels.ActAllow)
	h.decide(h.prompt("+one"), channels.ActAllow)
	h.instruct("That is all.")
	if !h.made("typed") || !h.made("allowed") || !h.made("patched") {
		t.Error("something that was allowed has not run")
	}
	h.press("Escape")
	h.noPrompts()

	h.press("/plan", "Enter")
	h.say(
		step{tool: "request_user_input", input: `{"questions": [{"id": "c", "header": "Colour", "question": "Which colour?", "options": [{"label": "Red", "description": "Loud"}, {"label": "Grey", "description": "Calm"}]}]}`},
		step{text: "<proposed_plan>\n# Plan\n1. Paint it\n</proposed_plan>"},
	)
	h.succeeds("reply", h.prompt("Which colour?"), "Teal")
	h.hears("Which colour? Teal")
	h.instruct("1. Paint it")
	h.killHost()
	h.noPrompts()
}

func TestRealGeminiInATerminal(t *testing.T) {
	h := newRealHost(t, "gemini")
	h.succeeds("away")
	h.will(
		step{tool: "mcp_mess_mess_request", input: asksAboutTheDoor.input},
		step{tool: "ask_user", input: `{"questions": [{"question": "Which colour?", "header": "Colour", "type": "text"}]}`},
		step{tool: "run_shell_command", input: `{"command": "touch typed"}`}, step{text: "That is all."},
	)
	h.inTerminal("gemini -m gemini-2.5-flash -i Go")
	h.succeeds("reply", h.prompt("Which colour?"), "Teal")
	h.hears("Which colour? Teal")
	h.prompt("is waiting", "touch typed")
	h.shows("Allow once")
	h.press("Enter")
	h.instruct("That is all.")
	ref := h.asked("gemini")
	h.succeeds("done", ref, "Yes")
	h.hears(ref + " has news")
	h.succeeds("back")
	h.noPrompts()
}
