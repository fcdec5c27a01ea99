package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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
	settings, err := exec.Command("go", "env", "-json", "GOCACHE", "GOMODCACHE", "GOFLAGS", "GOPATH", "GOTOOLCHAIN").Output()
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

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	readme := filepath.Join(moduleRoot, "README.md")
	pages, _ := filepath.Glob(filepath.Join(moduleRoot, "docs", "*.md"))
	for _, page := range pages {
		if !strings.Contains(readFile(t, readme), "(docs/"+filepath.Base(page)+")") {
			t.Errorf("the README does not list %s", page)
		}
	}
	for _, page := range append(pages, readme) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)[#)]`).FindAllStringSubmatch(readFile(t, page), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s links to %s: %v", page, link[1], err)
			}
		}
	}
}
