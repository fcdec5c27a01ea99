package webhook

import (
	"encoding/json"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/internal/secret"
)

const ntfyToken = "tk_0123456789abcdefghijklmnopqrs"

// startNtfy runs the real server on loopback. Anyone may read, and only ntfyToken may publish.
func startNtfy(t *testing.T) (address string) {
	program, err := exec.LookPath("ntfy")
	if err != nil {
		t.Skip("this test needs the ntfy server on PATH")
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_ = free.Close()
	dir := t.TempDir()
	settings := "listen-http: " + free.Addr().String() + `
auth-file: users.db
auth-default-access: read-only
auth-users: ["relay:$2a$10$YLiO8U21sX1uhZamTLJXHuxgVC0Z/GKISibrKCLohPgtG7yIxSk4C:admin"]
auth-tokens: ["relay:` + ntfyToken + `"]
visitor-message-daily-limit: 10
`
	server := exec.CommandContext(t.Context(), program, "serve", "--config", "server.yml")
	server.Dir, server.Env, server.Stderr = dir, []string{}, t.Output()
	if err = os.WriteFile(filepath.Join(dir, "server.yml"), []byte(settings), 0o600); err == nil {
		err = server.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("tcp", free.Addr().String()); err == nil {
			_ = conn.Close()
			return "http://" + free.Addr().String()
		}
	}
	t.Fatal("ntfy did not start")
	return ""
}

type ntfyMessage struct {
	Title, Message, Click string
	Priority              int
}

func latest(t *testing.T, topic string) (m ntfyMessage) {
	t.Helper()
	response, err := http.Get(topic + "/json?poll=1&since=latest")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&m); err != nil {
		t.Fatal(err)
	}
	return m
}

func TestTheRealNtfyServer(t *testing.T) {
	server := startNtfy(t)
	house := server + "/house"
	signedIn := Options{Format: "ntfy", Headers: map[string]secret.Text{"Authorization": secret.New("Bearer " + ntfyToken)}}
	p, card := open(t, house, signedIn), sampleCard(t, "priority: urgent")

	for _, text := range []string{`Está "fechada"? 🚪 C:\new {{.x}}`, "=?UTF-8?B?4oCu?= is a header, é"} {
		card.Title, card.Body = text, text
		post(t, p, card)
		if got, want := latest(t, house), (ntfyMessage{text, text + "\nAnswer here: " + page, page, 5}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	for _, unit := range []string{"x", "<", "🚪", "=?"} {
		long := strings.Repeat(unit, 5000)
		card.Title, card.Body, card.Footer = long, long, long
		card.Fields = []channels.Field{{Name: long, Value: long}, {Name: long, Value: long}, {Name: "Answer here", Value: page}}
		post(t, p, card)
		if got := latest(t, house); !strings.HasPrefix(got.Title, unit) || !strings.Contains(got.Message, page) {
			t.Errorf("%s: got %+v", unit, got)
		}
	}

	card = sampleCard(t, "")
	for topic, want := range map[string]string{"/my.house": "topic", "/docs": "topic", "/no/such": "check that it still exists"} {
		_, err := open(t, server+topic, signedIn).PostCard(t.Context(), "", card)
		fails(t, err, channels.Broken, want)
	}
	_, err := open(t, house, Options{Format: "ntfy"}).PostCard(t.Context(), "", card)
	fails(t, err, channels.Broken, "headers")
	for err = nil; err == nil; {
		_, err = p.PostCard(t.Context(), "", card)
	}
	fails(t, err, channels.RateLimited, "429")
}
