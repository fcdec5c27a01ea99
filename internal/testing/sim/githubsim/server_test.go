package githubsim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	gh "github.com/google/go-github/v66/github"
	"github.com/jonboulle/clockwork"
)

type reply struct {
	status int
	header http.Header
	body   string
}

// send makes a raw call, given as "METHOD path body", with headers as name, value.
func send(t *testing.T, s *Server, call string, headers ...string) reply {
	t.Helper()
	method, rest, _ := strings.Cut(call, " ")
	path, body, _ := strings.Cut(rest, " ")
	req, err := http.NewRequestWithContext(t.Context(), method, s.APIURL()+"/repos/"+Repo+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Authorization", "Bearer "+s.Token())
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := s.web.Client().Transport.RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	data, _ := io.ReadAll(resp.Body)
	return reply{resp.StatusCode, resp.Header, string(data)}
}

func TestRefusals(t *testing.T) {
	s := New(t, Options{})
	old := s.Log()[0]
	head := s.Commit(Change{Write: map[string]string{"a": "a"}})
	unknown := strings.Repeat("1", 40)
	entry := func(fields string) string {
		return fmt.Sprintf(`POST /git/trees {"base_tree":%q,"tree":[{%s}]}`, old.Tree, fields)
	}
	const blob = `"mode":"100644","type":"blob"`
	for _, c := range []struct {
		call      string
		headers   []string
		status    int
		blameless bool
	}{
		{call: "GET ", headers: []string{"Authorization", ""}, status: 404, blameless: true},
		{call: "GET ", headers: []string{"Authorization", "Bearer wrong"}, status: 401, blameless: true},
		{call: "GET ", headers: []string{"User-Agent", ""}, status: 403},
		{call: "GET ", headers: []string{"X-GitHub-Api-Version", "2001-01-01"}, status: 400},
		{call: "GET /git/ref/heads/master", status: 404, blameless: true},
		{call: "GET /git/nothing", status: 404},
		{call: "POST /git/blobs {", status: 400},
		{call: `POST /git/blobs {"content":"a","encoding":"hex"}`},
		{call: `POST /git/blobs {"content":"!","encoding":"base64"}`},
		{call: entry(`"path":"a",` + blob)},
		{call: entry(`"path":"a","content":"a","sha":null,` + blob)},
		{call: entry(`"path":"a","content":"a","type":"blob"`)},
		{call: entry(`"path":"a","content":"a","mode":"100644"`)},
		{call: entry(`"path":"../a","content":"a",` + blob)},
		{call: entry(`"path":".git/a","content":"a",` + blob)},
		{call: entry(`"path":"a//b","content":"a",` + blob)},
		{call: entry(`"path":"absent/a","sha":null,` + blob)},
		{call: entry(`"path":"a","sha":"abc",` + blob)},
		{call: entry(`"path":"a","sha":"` + unknown + `",` + blob)},
		{call: entry(`"path":"a","content":"` + strings.Repeat("a", maxTreeBody) + `",` + blob)},
		{call: strings.Replace(entry(`"path":"a","content":"a",`+blob), old.Tree, unknown, 1)},
		{call: `POST /git/trees {"tree":[{"path":"a","content":"a",` + blob + `}]}`, status: 201},
		{call: fmt.Sprintf(`POST /git/commits {"message":"m","tree":%q}`, unknown)},
		{call: fmt.Sprintf(`POST /git/commits {"message":"m","tree":%q,"parents":[%q]}`, old.Tree, unknown)},
		{call: fmt.Sprintf(`POST /git/commits {"message":"m","tree":{"sha":%q}}`, old.Tree)},
		{call: fmt.Sprintf(`POST /git/refs {"ref":"heads/b","sha":%q}`, head)},
		{call: fmt.Sprintf(`POST /git/refs {"ref":"refs/heads/main","sha":%q}`, head), blameless: true},
		{call: fmt.Sprintf(`PATCH /git/refs/heads/main {"sha":%q}`, old.SHA), blameless: true},
		{call: fmt.Sprintf(`PATCH /git/refs/heads/main {"sha":%q,"force":true}`, head), status: 200},
		{call: `PUT /contents/a {"message":"m","content":"YQ=="}`, blameless: true},
		{call: `PUT /contents/a {"message":"m","content":"YQ==","sha":"` + unknown + `"}`, status: 409, blameless: true},
	} {
		got := send(t, s, c.call, c.headers...)
		if violations := s.TakeViolations(); got.status != cmp.Or(c.status, 422) || (len(violations) == 0) != c.blameless {
			t.Errorf("%.150s %q = %d %s, violations %q", c.call, c.headers, got.status, got.body, violations)
		}
	}
	if s.Head() != head {
		t.Error("a refused call moved the branch")
	}
}

func TestAnEmptyRepositoryStartsWithContents(t *testing.T) {
	s := New(t, Options{Empty: true})
	const createBlob = `POST /git/blobs {"content":"a"}`
	for i, want := range []int{409, 409, 201, 201} {
		call := []string{"GET /git/ref/heads/main", createBlob, `PUT /contents/a/b {"message":"m","content":"YQ=="}`, createBlob}[i]
		if got := send(t, s, call); got.status != want {
			t.Errorf("%s = %d, want %d", call, got.status, want)
		}
	}
	if s.Files()["a/b"] != "a" || s.Counts().Commits != 1 {
		t.Errorf("files %q, counts %+v", s.Files(), s.Counts())
	}
}

func TestAnyRecursiveValueRecursesAndTruncates(t *testing.T) {
	s := New(t, Options{MaxTreeEntries: 2})
	head := s.Commit(Change{Write: map[string]string{"a/b": "b"}})
	for query, want := range map[string]bool{"": false, "?recursive=0": true} {
		var got treeBody
		if err := json.Unmarshal([]byte(send(t, s, "GET /git/trees/"+head+query).body), &got); err != nil || got.Truncated != want || len(got.Tree) != 2 {
			t.Errorf("%q = %+v, %v", query, got, err)
		}
	}
}

func TestLimits(t *testing.T) {
	clock := clockwork.NewFakeClock()
	s := New(t, Options{Clock: clock, CallsPerHour: 3, WritesPerMinute: 1})
	const poll, write = "GET /git/ref/heads/main", `POST /git/blobs {"content":"a"}`
	etag := send(t, s, poll).header.Get("ETag")
	if got := send(t, s, poll, "If-None-Match", etag); got.status != 304 || got.header.Get("X-RateLimit-Remaining") != "2" {
		t.Errorf("conditional poll = %+v", got)
	}
	send(t, s, write)
	if got := send(t, s, write); got.status != 403 || got.header.Get("Retry-After") != "60" {
		t.Errorf("second write = %+v", got)
	}
	send(t, s, poll)
	if got := send(t, s, poll); got.status != 403 || got.header.Get("X-RateLimit-Remaining") != "0" {
		t.Errorf("call over the quota = %+v", got)
	}
	clock.Advance(time.Hour)
	if got := send(t, s, write); got.status != 201 {
		t.Errorf("write an hour later = %+v", got)
	}
}

func TestAStalledCallIsCountedAndThenServed(t *testing.T) {
	s := New(t, Options{})
	release := make(chan struct{})
	s.Inject(Fault{Call: GetRef, Effect: Stall, Until: release})
	var head string
	go func() {
		defer close(release)
		if s.Await(t.Context(), func() bool { return s.Counts().Total == 1 }) == nil {
			head = s.Commit(Change{Message: "meanwhile"})
		}
	}()
	if got := send(t, s, "GET /git/ref/heads/main"); !strings.Contains(got.body, s.Head()) || head != s.Head() {
		t.Errorf("answer = %+v, want %s", got, head)
	}
}

func TestDeliveriesPassGoGitHubsValidator(t *testing.T) {
	s := New(t, Options{})
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := gh.ValidatePayload(r, []byte("hush"))
		event, _ := gh.ParseWebHook(gh.WebHookType(r), body)
		if push, _ := event.(*gh.PushEvent); err != nil || push.GetAfter() != s.Head() || !push.GetForced() {
			w.WriteHeader(http.StatusBadRequest)
		}
	}))
	defer hook.Close()
	s.DeliverTo(hook.URL, "hush")
	s.ForcePush("", Change{Message: "anew", Write: map[string]string{"a": "a"}})
	if err := s.Await(t.Context(), func() bool { return len(s.Deliveries()) > 0 }); err != nil || s.Deliveries()[0] != http.StatusOK {
		t.Errorf("deliveries = %v, %v", s.Deliveries(), err)
	}
}

func TestHashesAreGits(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	dir := t.TempDir()
	git := func(input string, args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "git", args...)
		cmd.Dir, cmd.Stdin = dir, strings.NewReader(input)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
		for _, who := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
			cmd.Env = append(cmd.Env, who+"_NAME=Ana", who+"_EMAIL=ana@example.com", who+"_DATE=1770000000 +0000")
		}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("git %s: %v: %s", args, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	git("", "init")
	s := New(t, Options{Empty: true, Clock: clockwork.NewFakeClockAt(time.Unix(1770000000, 0))})
	commitTree := []string{"commit-tree"}
	// A directory sorts as if its name ended with a slash: between "a.b" and "a0".
	for _, files := range []map[string]string{{"a/é": "\xff\x00", "a.b": "", "a0": "x"}, {"a/b/c": "deep\n"}} {
		for path, text := range files {
			git("", "update-index", "--add", "--cacheinfo", "100644,"+git(text, "hash-object", "-w", "--stdin")+","+path)
		}
		want := git("Message\n", append(commitTree, git("", "write-tree"))...)
		if got := s.Commit(Change{Message: "Message\n", Write: files}); got != want {
			t.Fatalf("commit = %s, and git says %s", got, want)
		}
		commitTree = []string{"commit-tree", "-p", want}
	}
}
