//go:build realhosts

package e2e

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"messrelay/relay/requests"
)

// hostPackages are the makers' own, in the versions that the manual lists.
var hostPackages = []string{"@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.4", "@google/gemini-cli@0.72.0"}

// hostPrograms installs them, unless MESS_TEST_HOSTS names a folder in which npm has.
var hostPrograms = sync.OnceValues(func() (string, error) {
	dir := os.Getenv("MESS_TEST_HOSTS")
	if dir == "" {
		dir = filepath.Join(os.TempDir(), "mess-relay-hosts")
		install := exec.Command("npm", append([]string{"install", "--no-audit", "--no-fund", "--prefix", dir}, hostPackages...)...)
		if out, err := install.CombinedOutput(); err != nil {
			return "", fmt.Errorf("npm install: %w\n%s", err, out)
		}
	}
	return filepath.Join(dir, "node_modules", ".bin"), nil
})

// realHost is a connected host. It has a fresh home, a dummy key, no variable of this
// machine's but where node is, and nothing to reach but the model.
type realHost struct {
	*world
	*model
	bin, project string
}

func newRealHost(t *testing.T, name string) *realHost {
	bin, err := hostPrograms()
	node, errNode := exec.LookPath("node")
	if err != nil || errNode != nil {
		t.Fatal(err, errNode)
	}
	h := &realHost{model: &model{}, bin: bin}
	server := httptest.NewServer(h.model)
	t.Cleanup(server.Close)
	const key = "dummy-01234567890123456789"
	h.world = newWorld(t, "PATH="+bin+":"+filepath.Dir(node)+":/usr/bin:/bin", "TMPDIR="+t.TempDir(), "TERM=xterm-256color", "LANG=C.UTF-8",
		"HTTPS_PROXY="+server.URL, "HTTP_PROXY="+server.URL, "NO_PROXY=127.0.0.1",
		"ANTHROPIC_BASE_URL="+server.URL, "GOOGLE_GEMINI_BASE_URL="+server.URL, "ANTHROPIC_API_KEY="+key, "GEMINI_API_KEY="+key, "DUMMY_KEY="+key,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1")
	ctx, cancel := context.WithTimeout(context.Background(), 2*waitLimit)
	t.Cleanup(cancel)
	h.ctx = ctx
	h.project = filepath.Dir(h.atHome(h.put("shop/notes.txt", "one\n")))
	h.put(".claude.json", fmt.Sprintf(`{"hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": [%q]}, "projects": {%q: {"hasTrustDialogAccepted": true}}}`, key[6:], h.project))
	h.put(".codex/config.toml", fmt.Sprintf(`model = "scripted"
model_provider = "script"
check_for_update_on_startup = false
analytics.enabled = false
features.daemon_auto_start = false
model_providers.script = {name = "script", base_url = "%s/v1", env_key = "DUMMY_KEY", wire_api = "responses"}
projects.%q.trust_level = "trusted"
`, server.URL, h.project))
	h.put(".gemini/settings.json", `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}}`)
	h.put(".gemini/trustedFolders.json", fmt.Sprintf(`{%q: "TRUST_FOLDER"}`, h.project))
	h.with("MESS_TOOLSETS=mess,mail").succeeds("connect", name)
	h.succeeds("back")
	return h
}

func (h *realHost) headless(program string, args ...string) *process {
	cmd := exec.Command(filepath.Join(h.bin, program), args...)
	cmd.Dir, cmd.Env = h.project, h.env
	return h.launch(cmd)
}

// inTerminal starts a host in a tmux of its own.
func (h *realHost) inTerminal(command string) {
	h.tmux("new-session", "-d", "-x", "150", "-y", "50", "exec "+command)
	h.t.Cleanup(func() {
		if h.t.Failed() {
			h.t.Logf("the screen:\n%s", h.tmux("capture-pane", "-p"))
		}
		h.tmux("kill-server")
		time.Sleep(2 * time.Second) // A host writes to its home as it ends.
	})
}

func (h *realHost) tmux(args ...string) string {
	cmd := exec.Command("tmux", append([]string{"-S", h.atHome("tmux")}, args...)...)
	cmd.Dir, cmd.Env = h.project, h.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		h.t.Errorf("tmux %s: %v\n%s", args[0], err, out)
	}
	return string(out)
}

func (h *realHost) shows(text string) {
	h.t.Helper()
	h.eventually("the screen shows "+text, func() bool {
		time.Sleep(200 * time.Millisecond)
		return strings.Contains(h.tmux("capture-pane", "-p"), text)
	})
}

// press pauses before each key, as hosts ignore what comes at once or take it for pasted.
func (h *realHost) press(keys ...string) {
	for _, key := range keys {
		time.Sleep(time.Second)
		h.tmux("send-keys", key)
	}
}

// say types an instruction, to which the model replies with steps.
func (h *realHost) say(steps ...step) {
	h.will(steps...)
	h.press("Go on", "Enter")
}

func (h *realHost) hears(text string) {
	h.t.Helper()
	h.eventually("the model hears "+text, func() bool {
		has, _ := h.hasHeard(text)
		return has
	})
}

func (h *realHost) made(file string) bool {
	_, err := os.Stat(filepath.Join(h.project, file))
	return err == nil
}

// instruct replies to the note of an agent that has stopped, and waits for its next one.
func (h *realHost) instruct(lastWords string) {
	h.t.Helper()
	h.succeeds("reply", h.prompt("has stopped", lastWords), "Now sweep up")
	h.hears("Now sweep up")
	h.prompt("has stopped", "Finished.")
}

var asksAboutTheDoor = step{tool: "mcp__mess__mess_request", input: `{"intent": "Is the door shut?"}`}

// asked returns the ref of the latest request, whose card must name the agent.
func (h *realHost) asked(agent string) string {
	h.t.Helper()
	h.hears("Request created")
	for _, view := range h.threads(requests.Query{}) {
		if !view.Thread.IsPrompt() {
			contains(h.t, view.Thread.Messages[0].From.Name, agent+" in shop (")
			return string(view.Thread.Ref)
		}
	}
	return ""
}

// isWokenOnce checks a host at a terminal, while the user is at the desk.
func (h *realHost) isWokenOnce(agent string) {
	h.t.Helper()
	h.say(asksAboutTheDoor, step{text: "I have asked."}, step{text: "Woken by the answer."}, step{text: "Woken by mail."})
	ref := h.asked(agent)
	h.shows("I have asked.")
	h.succeeds("done", ref, "Yes")
	h.hears(ref + " has news")
	h.shows("Woken by the answer.")
	h.agent("MESS_AGENT_ID=tester", "MESS_TOOLSETS=mail").call("send_message", args{"to": agent, "body": "Hello"})
	h.hears("1 unread message from tester")
	h.shows("Woken by mail.")
	time.Sleep(12 * time.Second)
	if _, turns := h.hasHeard(""); turns != 4 {
		h.t.Fatalf("the model was called %d times, not 4", turns)
	}
}

// killHost ends the terminal's program without a chance to tidy up.
func (h *realHost) killHost() {
	h.tmux("set-option", "remain-on-exit", "on")
	pid, err := strconv.Atoi(strings.TrimSpace(h.tmux("display-message", "-p", "#{pane_pid}")))
	h.must(err)
	host, err := os.FindProcess(pid)
	h.must(err)
	h.must(host.Kill())
}
