package e2e

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"messrelay/channels"
	"messrelay/internal/api"
	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/relay/admin"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// imported runs import, and returns what it did as "effect ref" lines, and its problems.
func (w *world) imported(code int, path string) (did, problems string) {
	w.t.Helper()
	var result admin.Imported
	out := w.run("import", "--json", path)
	if err := json.Unmarshal([]byte(out.stdout), &result); err != nil || out.code != code {
		w.t.Fatalf("import gave %+v (%v), want the code %d", out, err, code)
	}
	for _, t := range result.Threads {
		did += fmt.Sprintln(t.Effect, t.Ref)
	}
	return did, strings.Join(result.Problems, "\n")
}

func TestExportsImportElsewhereOnce(t *testing.T) {
	t.Parallel()
	from, dir := newWorld(t), t.TempDir()
	a := from.agent()
	ref, other := a.ask("Send the log"), a.ask("Feed the cat")
	file, err := ops.Upload.Call(from.ctx, from.owner(), requests.Upload{Name: "log.bin", Content: bytes.NewReader(bytes.Repeat([]byte{1, 0}, 500_000))})
	from.must(err)
	_, err = ops.Act.Call(from.ctx, from.owner(), requests.Action{Ref: ref, Action: channels.ActDone, Text: "Here", Files: []mess.Attachment{file}})
	from.must(err)

	for _, c := range []struct{ name, ref, within, refs string }{
		{"one.messe-af.yaml", ref, "", ref},
		{"one.zip", ref, "", ref},
		{"one", ref, ref + "/000-" + ref + ".messe-af.yaml", ref},
		{"all.ZIP", "", "", ref + " " + other},
		{"all", "", "", ref + " " + other},
	} {
		path, refs := filepath.Join(dir, c.name), strings.Fields(c.refs)
		export := append([]string{"export", "--json", "-o", path}, strings.Fields(c.ref)...)
		contains(t, strings.Join(strings.Fields(from.run(export...).stdout), ""), fmt.Sprintf(`"threads":%d`, len(refs)))
		to := newWorld(t)
		for _, effect := range []string{"added", "unchanged"} {
			if did, _ := to.imported(0, filepath.Join(path, c.within)); did != effect+" "+strings.Join(refs, "\n"+effect+" ")+"\n" {
				t.Errorf("importing %s did %q, want %s", c.name, did, effect)
			}
		}
		v, err := ops.Get.Call(to.ctx, to.owner(), requests.Lookup{Ref: ref})
		to.must(err)
		if v.Revision != 1 || v.Unread || len(v.Thread.Attachments) != 1 || v.Thread.Attachments[0].SHA256 != file.SHA256 {
			t.Errorf("%s gave %+v", c.name, v)
		}
		to.onDisk("state=finished/"+ref+"/att-001-file-log.bin", "\x01\x00")
		if did, _ := from.imported(0, path); strings.Count(did, "unchanged") != len(refs) {
			t.Errorf("importing %s where it came from did %q", c.name, did)
		}
	}

	contains(t, from.run("export", other).stdout, "intent: Feed the cat")
	contains(t, from.run("export", other, "-o", filepath.Join(dir, "one.zip")).stderr, "--force")
	contains(t, from.run("export", other, "-o", filepath.Join(dir, "one.zip"), "--force").stdout, "Wrote 1 thread")
	contains(t, from.run("export", "2020-01-01-001").stderr, "not found")
	asAgent, err := api.NewClient(api.ClientOptions{URL: from.daemon().URL, Token: secret.New(from.daemon().AgentToken)})
	from.must(err)
	defer asAgent.Close()
	_, importErr := ops.Import.Call(from.ctx, asAgent, requests.Upload{Name: "x", Content: strings.NewReader("x")})
	if _, exportErr := ops.Export.Call(from.ctx, asAgent, admin.Export{}); mess.CodeOf(importErr) != mess.Forbidden || mess.CodeOf(exportErr) != mess.Forbidden {
		t.Errorf("an agent got %v and %v", importErr, exportErr)
	}
}

func plainThread(ref, response string) string {
	return "ref: " + ref + "\nrequestor: old\ncreated: 2020-01-01T00:00:00Z\n---\nMESS: [request: Look]\n---\nMESS: [response: {content: [" + response + "]}]\n"
}

func (w *world) zipOf(files map[string]string) string {
	w.t.Helper()
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for name, text := range files {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate}
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			header.SetMode(fs.ModeSymlink)
			text = target
		}
		member, err := archive.CreateHeader(header)
		w.must(err)
		_, err = member.Write([]byte(text))
		w.must(err)
	}
	w.must(archive.Close())
	path := filepath.Join(w.t.TempDir(), "threads.zip")
	w.must(os.WriteFile(path, data.Bytes(), 0o600))
	return path
}

func TestImportNamesWhatIsBadAndTakesTheRest(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	outside := filepath.Join(t.TempDir(), "private.txt")
	w.must(os.WriteFile(outside, []byte("not for import"), 0o600))
	reaching := plainThread("2020-01-01-001", fmt.Sprintf("{file: {file: %q}}, {file: {file: ../private.txt}}, {file: {file: att-001-file-link.txt}}", outside))

	did, problems := w.imported(1, w.zipOf(map[string]string{
		`a\000-2020-01-01-001.messe-af.yaml`: reaching,
		"a/att-001-file-link.txt":            "-> " + outside,
		"private.txt":                        "not for import",
		"../2020-01-01-002.messe-af.yaml":    plainThread("2020-01-01-002", "Out"),
		"bad.messe-af.yaml":                  "ref: x\nintent: a: b\n",
		"climbs.messe-af.yaml":               plainThread("../../x", "Up"),
		"__MACOSX/._bad.messe-af.yaml":       "\x00",
	}))
	contains(t, problems, "it is a link", "leads out of the folder", "bad.messe-af.yaml: not valid YAML (line 2", "climbs.messe-af.yaml: line 1")
	if threads := w.threads(requests.Query{}); did != "added 2020-01-01-001\n" || len(threads[0].Thread.Attachments) > 0 || strings.Contains(problems, "MACOSX") {
		t.Errorf("the zip gave %q and %q, with %+v", did, problems, threads)
	}

	contains(t, w.run("import", w.zipOf(map[string]string{"bomb.messe-af.yaml": strings.Repeat("a", 80<<20)})).stderr, "would unpack to more than")
	contains(t, w.run("import", w.zipOf(map[string]string{"notes.txt": "Hello"})).stderr, "holds no thread")

	dir := t.TempDir()
	w.must(os.WriteFile(filepath.Join(dir, "000-2020-01-01-001.messe-af.yaml"), []byte(strings.Replace(reaching, "Look", "Listen", 1)), 0o600))
	if err := os.Symlink(outside, filepath.Join(dir, "att-001-file-link.txt")); err != nil {
		t.Skipf("cannot make a link here: %v", err)
	}
	did, problems = w.imported(1, dir)
	contains(t, did+problems, "added 2020-01-01-001-", "it is a link")
	for _, v := range w.threads(requests.Query{}) {
		if len(v.Thread.Attachments) > 0 {
			t.Errorf("%s took in %+v", v.Thread.Ref, v.Thread.Attachments)
		}
	}
}
