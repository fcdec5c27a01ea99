package inbox

import (
	"bytes"
	"embed"
	"html/template"
	"io"
	"io/fs"
	"net/http"
	"path"
	"sync"

	"messrelay/internal/plaintext"
	"messrelay/relay/auth"
)

//go:embed pages static
var embedded embed.FS

var pages = sync.OnceValue(ownPages)

func ownPages() *template.Template {
	version := staticVersion()
	return template.Must(template.New("").Funcs(template.FuncMap{
		"static": func(name string) string { return "/static/" + version + "/" + name },
		"line":   plaintext.Line,
		"clean":  plaintext.Clean,
		"spans":  spans,
		"exact":  exact,
		"styled": styled,
		"size":   size,
	}).ParseFS(embedded, "pages/*.html"))
}

// staticVersion changes with any static file, so that browsers may keep them.
func staticVersion() string {
	var all []byte
	files, _ := embedded.ReadDir("static") // Embedded files can always be read.
	for _, file := range files {
		content, _ := embedded.ReadFile("static/" + file.Name())
		all = append(all, content...)
	}
	return auth.Digest(string(all))[:8]
}

// staticTypes are not left to the system, whose table may be wrong.
var staticTypes = map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}

func serveStatic(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	content, err := fs.ReadFile(embedded, "static/"+name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", staticTypes[path.Ext(name)])
	w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	_, _ = w.Write(content)
}

func (in *Inbox) render(w http.ResponseWriter, status int, from Templates, name string, data any) {
	var page bytes.Buffer
	if err := from().ExecuteTemplate(&page, name, data); err != nil {
		in.opts.Log.Error("a page of the inbox failed", "page", name, "error", err)
		writeText(w, http.StatusInternalServerError, "This page could not be made. The relay's log has the cause.")
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w)
}

// fromScript reports whether the page's script asks, which wants only a sentence.
func fromScript(r *http.Request) bool { return r.Header.Get("Accept") == "text/plain" }

func writeText(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, plaintext.Clean(text))
}
