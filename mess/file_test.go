package mess

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func anyThread(t *rapid.T, store blobs) Thread {
	thread := Thread{}
	entries := func() Value {
		list := rapid.SliceOfN(anyValue(2), 0, 3).Draw(t, "entries")
		for range rapid.IntRange(0, 2).Draw(t, "files") {
			var entry Value
			data := rapid.SampledFrom([][]byte{png(9, "a"), png(9, "b"), png(5000, "c"), []byte("notes"), bytes.Repeat([]byte{0}, 5000), {}}).Draw(t, "file")
			thread, entry = store.attach(thread, anyText.Draw(t, "name"), data)
			list = slices.Insert(list, rapid.IntRange(0, len(list)).Draw(t, "place"), entry)
		}
		return List(list...)
	}
	request := value("{intent: Look, id: door, requires: [camera, {ladder: {m: 2}}], needed_by: 2h}").
		With("context", entries()).With("custom", anyValue(3).Draw(t, "custom")).With("confirm_before", Bool(rapid.Bool().Draw(t, "confirm")))
	files := thread.Attachments
	thread = Open("2026-03-14-001-door", Message{From: agent, Received: noon, Channel: "mcp", Items: []Item{{RequestKind, request}}})
	thread.Attachments, thread.Origin = files, "k3"
	thread.Extra = Map(Field{"x-room", anyValue(2).Draw(t, "extra")})
	for range 2 {
		thread = grow(t, thread)
		m := Message{
			From: Actor{ID: "web:cy", Name: anyText.Draw(t, "sender")}, Received: minute(1), Re: anyText.Draw(t, "re"),
			Items: []Item{{ResponseKind, Map(Field{"content", entries()})}}, Extra: Map(Field{"x-hops", anyValue(1).Draw(t, "extra")}),
		}
		thread = then(thread, m)
	}
	return thread
}

func TestAnyThreadReadsBackAsItWasWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		store := blobs{}
		thread, options := anyThread(t, store), store.options()
		options.V1 = rapid.Bool().Draw(t, "v1")
		e := must(EncodeThread(thread, options))
		got := store.decode(e)
		same(t, got.Thread, thread)
		same(t, got.Missing, []string(nil))
		for _, file := range got.Inline {
			same(t, string(file.Data), string(store[file.SHA256]))
		}
		if _, typed := got.Thread.WithTypedStatus(noon); typed {
			t.Fatal("our own envelope looks typed")
		}
		if merged := Merge(thread, got.Thread); merged.Changed || merged.Behind {
			t.Fatalf("merging our own file gives %+v", merged)
		}
	})
}

func TestIdentitySurvivesAToolThatDropsOurAdditions(t *testing.T) {
	ours := regexp.MustCompile(`(?m)^` + ownKey + `:\n(?: .*\n)*`)
	rapid.Check(t, func(t *rapid.T) {
		store := blobs{}
		thread, options := anyThread(t, store), store.options()
		options.MaxAttachment = rapid.SampledFrom([]int64{0, 100}).Draw(t, "limit")
		e := must(EncodeThread(thread, options))
		e.Parts[0].Data = ours.ReplaceAll(e.Parts[0].Data, nil)
		if rapid.Bool().Draw(t, "files deleted") {
			e.Beside = nil
		}
		same(t, identities(store.decode(e).Thread), identities(thread))
	})
}

// The web client splits a file by pattern, then loads and dumps each document.
const rewriteScript = `
const yaml = require("js-yaml");
const files = JSON.parse(require("fs").readFileSync(0, "utf8"));
const rewrite = (text) => text.split(/^---$/m).map((d) => yaml.dump(yaml.load(d))).join("---\n");
console.log(JSON.stringify(files.map(rewrite)));`

func TestThreadsSurviveJSYAML(t *testing.T) {
	const folder = "testdata/node"
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("needs Node.js")
	}
	if _, err := os.Stat(folder + "/node_modules"); err != nil {
		t.Skip("needs `npm ci` in mess/" + folder)
	}
	store := blobs{}
	var threads []Thread
	var files []Encoded
	var texts []string
	for seed := range 200 {
		thread := rapid.Custom(func(t *rapid.T) Thread { return anyThread(t, store) }).Example(seed)
		e := must(EncodeThread(thread, store.options()))
		threads, files, texts = append(threads, thread), append(files, e), append(texts, string(e.Parts[0].Data))
	}
	node := exec.CommandContext(t.Context(), "node", "-e", rewriteScript)
	node.Dir, node.Stdin, node.Stderr = folder, bytes.NewReader(must(json.Marshal(texts))), os.Stderr
	same(t, json.Unmarshal(must(node.Output()), &texts), nil)
	for i, want := range threads {
		files[i].Parts[0].Data = []byte(texts[i])
		got := store.decode(files[i]).Thread
		same(t, got.Envelope, want.Envelope)
		same(t, got.Attachments, want.Attachments)
		for j, m := range got.Messages {
			if m.Identity() != want.Messages[j].Identity() {
				t.Fatalf("%s became %s", normalItems(want.Messages[j].Items), normalItems(m.Items))
			}
			same(t, []any{m.ID, m.From}, []any{want.Messages[j].ID, want.Messages[j].From})
		}
	}
}

func TestSamplesOfOtherTools(t *testing.T) {
	shared := os.Getenv("MESS_TEST_SHARED")
	if shared == "" {
		t.Skip("MESS_TEST_SHARED is not set")
	}
	type file struct {
		SHA256 string
		Size   int64
	}
	var expected []struct {
		Ref              Ref
		Status           Status
		Intent, Executor string
		Messages         int
		Texts            []string
		Attachments      []file
	}
	same(t, json.Unmarshal(must(os.ReadFile(shared+"/samples/expected.json")), &expected), nil)
	root, parts, dirs := os.DirFS(shared+"/samples/exchange"), map[Ref][]ThreadFile{}, map[Ref]string{}
	same(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if p, ok := ParseFilePath(name); ok && p.Part && !entry.IsDir() {
			parts[p.Ref], dirs[p.Ref] = append(parts[p.Ref], ThreadFile{p.Name, must(fs.ReadFile(root, name))}), path.Dir(name)
		}
		return err
	}), nil)
	same(t, len(parts), len(expected))

	for _, want := range expected {
		store := blobs{}
		d := must(DecodeThread(parts[want.Ref], DecodeOptions{Beside: func(name string) (Attachment, bool) {
			data, err := fs.ReadFile(root, path.Join(dirs[want.Ref], name))
			store[digest(data)] = data
			return detect(data), err == nil
		}}))
		got, words, files := d.Thread, "", []file{}
		for _, m := range got.Messages {
			words += Words(m.Content()) + "\n"
		}
		for _, a := range got.Attachments {
			files = append(files, file{a.SHA256, a.Size})
		}
		same(t, []any{got.Ref, got.Status, got.Intent, got.Executor.ID, len(got.Messages), files},
			[]any{want.Ref, want.Status, want.Intent, want.Executor, want.Messages, want.Attachments})
		for _, text := range want.Texts {
			same(t, strings.Contains(words, text), true)
		}
		_, typed := got.WithTypedStatus(noon)
		same(t, typed, false)

		for _, inline := range d.Inline {
			store[inline.SHA256] = inline.Data
		}
		same(t, store.decode(must(EncodeThread(got, store.options()))).Thread, got)
	}
}

func TestWhatOtherToolsNeed(t *testing.T) {
	for _, c := range [][2]string{
		{"request: {intent: Look, context: {url: 'http://a'}, requires: {ladder: tall}, response_hint: image}",
			"request: {intent: Look, context: ['url: http://a'], requires: [{ladder: tall}], response_hint: [image], required_capabilities: [ladder]}"},
		{"status: claimed, status: completed", "status: completed"},
		{"response: a, response: b", "response: [a, b]"},
		{"status: {code: needs_input, questions: [{question: Which one}]}", "status: {code: needs_input, questions: [{question: Which one}], message: Which one}"},
		{"status: {code: needs_confirmation, action: Shut it}", "status: {code: needs_confirmation, action: Shut it, message: Shut it}"},
		{"answer: {value: false}", "answer: {value: 'false'}"},
		{"reply: {confirm: true}", "reply: {confirm: true, text: 'Yes, go ahead.'}"},
		{"reply: {answers: {door: back}}", "reply: {answers: {door: back}, text: 'answers: door: back'}"},
		{"cancel: Too late", "cancel: Too late, status: {code: cancelled, message: Too late}"},
		{"response: [{text: a}, {confirmation: true}, {location: {name: Shed}}, {location: {lat: '1', lng: 2}}]",
			"response: [a, 'confirmation: true', 'location: name: Shed', {location: {lat: 1, lng: 2}}]"},
	} {
		thread := asked("Look").record(says(ana, 1, c[0]))
		written := must(ParseDocuments([]byte(encoded(thread))))[2].Value.Get("MESS")
		same(t, written.YAML(), ItemList(says(ana, 1, c[1]).Items).YAML())
	}
}

func TestTheFileOfAShortThread(t *testing.T) {
	thread := then(asked("{intent: Is the door closed?, due: 2026-03-15}"), says(ana, 1, "status: completed, response: \"Yes\\u2028---\""))
	same(t, thread.Dir(), "state=finished/2026-03-14-001")
	same(t, encoded(thread), strings.ReplaceAll(string(must(os.ReadFile("testdata/short.messe-af.yaml"))), "\r\n", "\n"))
}

func withFiles(store blobs, files ...[]byte) Thread {
	thread := asked("Look")
	content := make([]Value, len(files))
	for i, data := range files {
		thread, content[i] = store.attach(thread, "door"+detect(data).Name, data)
	}
	return then(thread, Message{From: ana, Received: minute(1), Items: []Item{ResponseItem(append(content, Text("Here"))...)}})
}

func TestABigPhotoIsScaledInlineWithTheOriginalBeside(t *testing.T) {
	store := blobs{}
	thread := withFiles(store, png(600<<10, "a"))
	e := must(EncodeThread(thread, store.options()))
	same(t, e.Beside, thread.Attachments)
	same(t, bytes.Count(e.Parts[0].Data, []byte("- image: data:image/png;base64,")), 1)
	got := store.decode(e)
	same(t, got, Decoded{Thread: thread})

	// The web client deletes what lies beside a thread when it moves it.
	e.Beside = nil
	got = store.decode(e)
	same(t, got.Missing, []string{"att-001-image-door.png"})
	same(t, got.Thread.Attachments, []Attachment{got.Inline[0].Attachment})
	same(t, Merge(thread, got.Thread), Merged{Thread: thread})
}

func TestABigFileGoesBesideAndLastOrIsOnlyDescribed(t *testing.T) {
	store := blobs{}
	thread := withFiles(store, png(600<<10, "a"))
	content := func(e Encoded) []Value {
		return must(ParseDocuments(e.Parts[0].Data))[2].Value.Get("MESS").Items()[0].Get("response").Get("content").Items()
	}
	e := must(EncodeThread(thread, EncodeOptions{Read: store.read}))
	same(t, content(e)[1].Get("file").Get("file").Scalar(), "att-001-image-door.png")
	same(t, store.decode(e), Decoded{Thread: thread})

	e = must(EncodeThread(thread, EncodeOptions{Read: store.read, MaxAttachment: 1000}))
	same(t, len(e.Beside), 0)
	same(t, content(e)[1], Text("[attachment att-001-image-door.png: image/png, 614408 bytes]"))
	same(t, store.decode(e), Decoded{Thread: thread, Missing: []string{"att-001-image-door.png"}})
}

func TestNoPartPassesOneMiB(t *testing.T) {
	store := blobs{}
	thread := withFiles(store, png(500<<10, "a"), png(500<<10, "b"), png(400<<10, "c"))
	thread, photo := store.attach(thread, "more.png", png(500<<10, "d"))
	thread = then(thread, Message{From: ana, Received: minute(2), Items: []Item{ResponseItem(photo)}})
	e := must(EncodeThread(thread, store.options()))
	same(t, len(e.Parts), 2)
	for i, part := range e.Parts {
		same(t, []any{part.Name, len(part.Data) <= 1<<20}, []any{fmt.Sprintf("00%d-2026-03-14-001.messe-af.yaml", i), true})
	}
	slices.Reverse(e.Parts)
	same(t, store.decode(e).Thread, thread)
}

const foreign = `ref: 2026-03-14-AB3Z
requestor: claude
executor: null
status: in-progress
created: 2026-03-14T12:00:00.000Z
intent: Look
---
from: claude
received: 2026-03-14T12:00:00.000Z
MESS:
  - request: {intent: Look, at: 22:30, sure: no}
---
from: ana
received: 2026-03-14T12:01:00.000Z
MESS:
  - status: {re: last, code: in-progress}
`

func TestEveryShapeOfMedia(t *testing.T) {
	var opened []string
	d := must(DecodeThread(oneFile(foreign+`  - response:
      content:
        - data:text/plain,one
        - audio: data:audio/wav;base64,dHdv
        - file: {name: ../../Notes.TXT, type: text/plain, size: 5, data: dGhyZWU=, caption: Third}
        - image: {file: att-001-image-image.png, mime: image/png, size: 11}
        - file: {path: exchange/state=received/x/my scan.pdf, name: scan.pdf}
        - file: {file: ../../../etc/passwd}
        - file: {file: '..\..'}
`), DecodeOptions{Beside: func(name string) (Attachment, bool) {
		opened = append(opened, name)
		return detect(png(1, name)), name != "passwd"
	}}))
	same(t, opened, []string{"att-001-image-image.png", "my scan.pdf", "passwd"})
	same(t, d.Missing, []string{"passwd", ".."})
	var shown, inline []string
	for _, entry := range d.Thread.Messages[1].Content() {
		shown = append(shown, entry.File+entry.Text)
	}
	same(t, shown, []string{
		"att-003-file-file.txt", "att-004-file-file.txt", "att-005-file-notes.txt", "Third", "att-001-image-image.png", "att-002-image-my-scan.pdf",
		"[attachment passwd: file, 0 bytes]", "[attachment ..: file, 0 bytes]",
	})
	for _, file := range d.Inline {
		inline = append(inline, string(file.Data))
	}
	same(t, inline, []string{"one", "two", "three"})
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := decoded(foreign)
	same(t, []any{want.Status, want.Executor, want.Messages[1].ID, want.Messages[1].Re}, []any{InProgress, Actor{}, "status-001", "last"})
	same(t, want.Request().Custom, []Field{{"at", Text("22:30")}, {"sure", Text("no")}})
	for _, swaps := range [][]string{
		{"\n", "\r\n", "ref:", "\uFEFFref:"},
		{"---\n", "---\n\n---\n# blank\n---\n"},
		{"status:", "Status:", "MESS", "mess", "from", "From", "in-progress", "In Progress"},
		{"2026-03-14T12:01:00.000Z", "'2026-03-14 13:01:00 +01:00'"},
		{"2026-03-14T12:01:00.000Z", "2026/3/14 12:01"},
	} {
		same(t, decoded(strings.NewReplacer(swaps...).Replace(foreign)), want)
	}
}

func TestCharactersThatTheNodeToolsLeaveUnescaped(t *testing.T) {
	for _, r := range "\u2028\u2029\u0085\u007F\u009F\uFEFF\uFFFE" {
		text := "a" + string(r) + "b"
		for _, written := range []string{text, `"` + text + `"`, "|-\n  " + text} {
			same(t, decodedAt("intent: "+written+"\nstatus: claimed\n", noon).Intent, text)
		}
	}
	same(t, decodedAt("intent: |-\n\n  \ta\n  \tb\n", noon).Intent, "\n\ta\n\tb")
}

func TestAReplyTypedWithoutASeparatorIsAMessageOfItsOwn(t *testing.T) {
	request := asked("Look")
	for thread, typed := range map[*Thread]string{
		&request: "  - response: Shut\n  - status: completed\n",
		new(request.record(says(ana, 1, "status: claimed"))): "Response: Shut\nstatus: completed\n",
	} {
		got := decodedAt(encoded(*thread)+typed, minute(5))
		want := decodedAt(encoded(*thread)+"---\nMESS: [response: Shut, status: completed]\n", minute(5))
		same(t, got, want)
		same(t, got.Status, Completed)
	}
}

func TestAFileMayBeOnlyARequestOrOnlyAnEnvelope(t *testing.T) {
	for _, text := range []string{"request: Feed the cat", "MESS: [request: {intent: Feed the cat}]", "intent: Feed the cat"} {
		got := decodedAt(text, noon)
		same(t, []any{got.Ref, got.Status, got.Request().Intent, got.Created}, []any{Ref("2026-03-14-001"), Pending, "Feed the cat", noon})
		same(t, decodedAt(text, minute(5)).Identity(), got.Identity())
		same(t, decoded(encoded(got)), got)
	}
}

func TestABadFileIsNamedWithItsLine(t *testing.T) {
	for _, c := range [][3]string{
		{foreign, "\n", "line 1: the file is empty"},
		{foreign, "colour: blue", "no request"},
		{"status: in-progress", "status: finito", `line 4: "finito" is not a status`},
		{"2026-03-14-AB3Z", "../../up", "line 1: the envelope needs a ref"},
		{"2026-03-14T12:01:00.000Z", "01/02/2026", "line 14: received:"},
		{"from: ana", "from: ana: b", "line 13"},
		{"  - status: {re: last, code: in-progress}", "", "line 13: this message says nothing"},
	} {
		_, err := DecodeThread(oneFile(strings.Replace(foreign, c[0], c[1], 1)), DecodeOptions{})
		fails(t, err, c[2])
		fails(t, err, "000-2026-03-14-001.messe-af.yaml: ")
		same(t, CodeOf(err), Invalid)
	}
	same(t, decoded(strings.ReplaceAll(foreign, "in-progress", "dozing")).Status, Pending)
}

func TestNoNameIsWrittenThatLeavesTheFolder(t *testing.T) {
	badRef, badFile := asked("Look"), asked("Look")
	badRef.Ref, badFile.Attachments = "../up", []Attachment{{Name: "att-001-/../../up"}}
	for _, thread := range []Thread{badRef, badFile} {
		_, err := EncodeThread(thread, EncodeOptions{})
		fails(t, err, "cannot be a file's name")
	}
}

func TestParseFilePath(t *testing.T) {
	for name, want := range map[string]FilePath{
		"state=received/r-1/000-r-1.messe-af.yaml": {ReceivedFolder, "r-1", "000-r-1.messe-af.yaml", true},
		"state=finished/r-1/att-001-image-a.png":   {FinishedFolder, "r-1", "att-001-image-a.png", false},
		"canceled/2026-03-14-001.messe-af":         {CanceledFolder, "2026-03-14-001", "2026-03-14-001.messe-af", true},
		"state=received/r-1/.000-r-1.swp":          {},
		"state=received/../000-r.messe-af.yaml":    {},
		`state=received/r-1/..\up`:                 {},
		"state=received/README.md":                 {},
		"relay/r-1/000-r-1.messe-af.yaml":          {},
	} {
		got, ok := ParseFilePath(name)
		same(t, []any{got, ok}, []any{want, want != FilePath{}})
	}
}

func FuzzDecodeThread(f *testing.F) {
	f.Add(foreign)
	f.Add(foreign + "---\nresponse: [data:text/plain;base64,aGk=]\n")
	f.Add(encoded(then(asked("{intent: Look, requires: [a]}"), says(agent, 1, "cancel: Late"))))
	f.Add("ref: a\nintent: Look\nstatus: completed\nexpires: 9999-12-31T23:00:00-05:00\nhistory: [{action: claimed, by: ana}]\n---\n- status: claimed\n")
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := DecodeThread(oneFile(text), DecodeOptions{}); err == nil {
			thread, _ := d.Thread.WithTypedStatus(noon)
			survives(t, thread)
		}
	})
}
