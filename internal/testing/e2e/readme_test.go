package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

const readmeScript = "testdata/readme.txtar"

func codeBlocks(markdown, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)\n```").FindAllStringSubmatch(markdown, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

func TestTheReadme(t *testing.T) {
	script := readFile(t, readmeScript)
	for command := range strings.SplitSeq(strings.Join(codeBlocks(readFile(t, moduleRoot, "README.md"), "sh"), "\n"), "\n") {
		// The test command is what runs this.
		if command != "go test ./..." && !strings.Contains(script, "\nexec "+strings.ReplaceAll(command, `"`, "'")) {
			t.Errorf("%s does not run: %s", readmeScript, command)
		}
	}

	w := newWorld(t)
	module, err := filepath.Abs(moduleRoot)
	w.must(err)
	settings, err := exec.Command("go", "env", "-json", "CGO_ENABLED", "GOCACHE", "GOMODCACHE", "GOFLAGS", "GOPATH", "GOTOOLCHAIN").Output()
	w.must(err)
	var goEnv map[string]string
	w.must(json.Unmarshal(settings, &goEnv))
	bin := t.TempDir()

	testscript.Run(t, testscript.Params{
		Files: []string{readmeScript},
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, w.env...)
			for name, value := range goEnv {
				env.Setenv(name, value)
			}
			env.Vars = append(env.Vars, "GOPROXY=off", "GOBIN="+bin, "MODULE="+module, "BUILT="+w.program,
				"PATH="+bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"allow-on-phone": w.allowOnPhone,
			// It watches the folder, since a command would start the daemon itself.
			"await-request": func(ts *testscript.TestScript, _ bool, _ []string) {
				for threads := []string(nil); len(threads) == 0; threads, _ = filepath.Glob(filepath.Join(w.dir, "state=received", "*")) {
					select {
					case <-w.ctx.Done():
						ts.Fatalf("no request was made")
					case <-time.After(10 * time.Millisecond):
					}
				}
			},
		},
	})
}

// allowOnPhone signs in with the link in a file, waits for a prompt and presses Allow.
func (w *world) allowOnPhone(ts *testscript.TestScript, _ bool, files []string) {
	link, err := url.Parse(strings.TrimSpace(ts.ReadFile(files[0])))
	ts.Check(err)
	jar, err := cookiejar.New(nil)
	ts.Check(err)
	phone, inbox := &http.Client{Jar: jar}, "http://"+link.Host
	load := func(method, address, contentType string, body io.Reader) string {
		req, err := http.NewRequestWithContext(w.ctx, method, address, body)
		ts.Check(err)
		req.Header.Set("Content-Type", contentType)
		resp, err := phone.Do(req)
		ts.Check(err)
		defer resp.Body.Close()
		page, err := io.ReadAll(resp.Body)
		ts.Check(err)
		if resp.StatusCode != http.StatusOK {
			ts.Fatalf("%s: %s", address, resp.Status)
		}
		return string(page)
	}
	load(http.MethodPost, inbox+"/signin", "application/x-www-form-urlencoded", strings.NewReader("link="+url.QueryEscape(link.String())))
	prompt := inbox + "/requests/" + w.prompt("npm test")
	token := regexp.MustCompile(`name="token" value="(\w+)"`).FindStringSubmatch(load(http.MethodGet, prompt, "", nil))[1]
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	ts.Check(errors.Join(form.WriteField("token", token), form.WriteField("key", "1"), form.Close()))
	load(http.MethodPost, prompt+"/allow", form.FormDataContentType(), &body)
}

// anchors lists a page's headings as GitHub spells them in a link.
func anchors(markdown string) (all []string) {
	prose := regexp.MustCompile("(?s)```.*?```").ReplaceAllString(markdown, "")
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.+)`).FindAllStringSubmatch(prose, -1) {
		words := regexp.MustCompile(`[^\pL\pN _-]`).ReplaceAllString(heading[1], "")
		all = append(all, strings.ToLower(strings.ReplaceAll(words, " ", "-")))
	}
	return all
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	readme := filepath.Join(moduleRoot, "README.md")
	pages, _ := filepath.Glob(filepath.Join(moduleRoot, "docs", "*.md"))
	for _, page := range pages {
		if !strings.Contains(readFile(t, readme), "(docs/"+filepath.Base(page)+")") {
			t.Errorf("the README does not list %s", page)
		}
	}
	for _, page := range append(pages, readme, filepath.Join(moduleRoot, "CHANGELOG.md")) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(readFile(t, page), -1) {
			target, anchor := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page))), link[2]
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s: %v", page, link[1], err)
			} else if anchor != "" && !slices.Contains(anchors(readFile(t, target)), anchor) {
				t.Errorf("%s links to %s#%s, which is no heading", page, link[1], anchor)
			}
		}
	}
}
