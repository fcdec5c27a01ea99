package relay_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store/folder"
)

// mirrored is a rig whose threads are mirrored.
type mirrored struct {
	*rig
	trees relay.Trees
	// open makes the trees anew, as each start of a daemon does.
	open func() relay.Trees
}

func onDisk(r *rig) *mirrored {
	r.tenant.Folder, r.tenant.AnnounceImported = r.t.TempDir(), true
	return &mirrored{rig: r, open: func() relay.Trees {
		tree, err := folder.New(folder.Options{Dir: r.tenant.Folder})
		r.must(err)
		r.t.Cleanup(func() { _ = tree.Close() })
		return relay.Trees{Folder: tree}
	}}
}

func (m *mirrored) start() *mirrored {
	m.t.Helper()
	m.trees = m.open()
	m.rig.start()
	m.reload()
	m.settle("the files are read", func() bool { return !strings.Contains(m.problems(), "still reading") })
	return m
}

func (m *mirrored) reload() {
	m.t.Helper()
	setup := relay.Setup{Tenants: map[string]config.Tenant{"home": m.tenant}, Trees: map[string]relay.Trees{"home": m.trees}}
	if m.chat != nil {
		setup.Connections = map[string]relay.Connection{"bot": m.bot}
	}
	m.must(m.relay.Configure(setup))
}

func (m *mirrored) problems() string {
	page, err := ops.List.Call(m.ctx, m.agent(), requests.Query{})
	m.must(err)
	return strings.Join(page.Problems, "\n")
}

func (m *mirrored) refs() (refs []string) {
	page, err := ops.List.Call(m.ctx, m.agent(), requests.Query{Limit: 200})
	m.must(err)
	for _, v := range page.Threads {
		refs = append(refs, string(v.Thread.Ref))
	}
	slices.Sort(refs)
	return refs
}

func (m *mirrored) today(rest string) string { return mess.Day(m.clock.Now()) + "-" + rest }

func partIn(shelf, ref string) string {
	return fmt.Sprintf("state=%s/%s/000-%[2]s.messe-af.yaml", shelf, ref)
}

func (m *mirrored) text(name string) string {
	data, _ := os.ReadFile(filepath.Join(m.tenant.Folder, name))
	return string(data)
}

// written waits until a file holds a text, and returns all of it.
func (m *mirrored) written(name, text string) string {
	m.t.Helper()
	m.pass(name+" says "+text, func() bool { return strings.Contains(m.text(name), text) })
	return m.text(name)
}

// save writes a file as an editor does. One that is replaced while it is read is read again once time passes.
func (m *mirrored) save(name, text string) {
	m.t.Helper()
	path, draft := filepath.Join(m.tenant.Folder, name), filepath.Join(m.tenant.Folder, ".draft")
	m.must(os.MkdirAll(filepath.Dir(path), 0o700))
	m.must(os.WriteFile(draft, []byte(text), 0o600))
	m.must(os.Rename(draft, path))
}

// request is a thread file as another tool writes it.
func request(ref, intent string, at time.Time) string {
	return fmt.Sprintf("ref: %s\nrequestor: claude\nstatus: pending\ncreated: %s\nintent: %s\n", ref, at.Format(time.RFC3339Nano), intent) +
		message("claude", at, "request: {intent: "+intent+"}")
}

func message(from string, at time.Time, item string) string {
	return fmt.Sprintf("---\nfrom: %s\nreceived: %s\nMESS:\n  - %s\n", from, at.Format(time.RFC3339Nano), item)
}

func noisyPhoto(side int) []byte {
	picture := image.NewRGBA(image.Rect(0, 0, side, side))
	_, _ = rand.NewChaCha8([32]byte{}).Read(picture.Pix)
	var data bytes.Buffer
	_ = png.Encode(&data, picture)
	return data.Bytes()
}

func (m *mirrored) answerWith(ref, name string, data []byte) {
	m.t.Helper()
	file, err := ops.Upload.Call(m.ctx, m.person("ana"), requests.Upload{Name: name, Content: bytes.NewReader(data)})
	m.must(err)
	_, err = ops.Act.Call(m.ctx, m.person("ana"), requests.Action{Ref: ref, Action: channels.ActDone, Files: []mess.Attachment{file}})
	m.must(err)
}
