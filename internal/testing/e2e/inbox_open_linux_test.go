package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOpenPutsNoSecretOnACommandLine(t *testing.T) {
	t.Parallel()
	w, bin := newWorld(t), t.TempDir()
	opener := filepath.Join(bin, "xdg-open")
	w.must(os.WriteFile(opener, []byte("#!/bin/sh\necho \"$@\" > \"$0.arguments\"\n"), 0o700))
	w.with("PATH="+bin, "DISPLAY=:0").atTerminal("open")
	var arguments []byte
	w.eventually("a browser starts", func() bool {
		arguments, _ = os.ReadFile(opener + ".arguments")
		return len(arguments) > 0
	})
	omits(t, string(arguments), "#", "signin")

	browser := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := browser.Get(strings.TrimSpace(string(arguments)))
	w.must(err)
	resp.Body.Close()
	contains(t, resp.Header.Get("Location"), w.daemon().URL+"/signin/", "#")
}
