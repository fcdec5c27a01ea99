package relay_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/prompts"
	"messrelay/relay/requests"
	"messrelay/store"
)

const week = 7 * 24 * time.Hour

func (r *rig) isPurged(ref string) bool {
	_, err := r.store.Get(r.ctx, "home", mess.Ref(ref))
	return errors.Is(err, store.ErrNotFound)
}

func (r *rig) blobBytes() int64 {
	usage, err := r.store.Usage(r.ctx, "home")
	r.must(err)
	return usage.BlobBytes
}

func TestRetentionPurgesOnlyWhatIsFinishedAndOld(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	withFiles := func(intent string, contents ...string) string {
		ref := r.ask("intent: " + intent)
		action := requests.Action{Ref: ref, Action: channels.ActAnswer, Text: "Here"}
		for _, content := range contents {
			file, err := ops.Upload.Call(r.ctx, r.person("ana"), requests.Upload{Name: "note.txt", Content: strings.NewReader(content)})
			r.must(err)
			action.Files = append(action.Files, file)
		}
		_, err := ops.Act.Call(r.ctx, r.person("ana"), action)
		r.must(err)
		return ref
	}
	old, open := withFiles("Old", "only here", "shared"), r.ask("intent: Open")
	r.clock.Advance(2 * week)
	recent := withFiles("Recent", "shared")
	r.reload()
	same(r, "purged while retention is off", r.isPurged(old), false)

	r.tenant.Retention = week
	r.reload()
	r.settle("the old thread's own file is gone", func() bool { return r.blobBytes() == int64(len("shared")) })
	same(r, "old", r.isPurged(old), true)
	same(r, "open", r.isPurged(open), false)
	same(r, "recent", r.isPurged(recent), false)

	r.clock.Advance(2 * week)
	r.settle("the hourly sweep has come", func() bool { return r.blobBytes() == 0 })
	same(r, "recent", r.isPurged(recent), true)
}

func TestAPromptGoesADayAfterItHasEnded(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	denied := func() string {
		go ops.Prompt.Call(r.ctx, r.agent(), prompts.Prompt{Kind: mess.PermissionPrompt, Title: "Run?", Timeout: time.Hour}) //nolint:errcheck // The store shows what came of it.
		var open []store.Record
		r.settle("the prompt is open", func() bool {
			open, _, _ = r.store.List(r.ctx, "home", store.Query{Kind: store.Prompt, Set: store.Open})
			return len(open) > 0
		})
		_, err := ops.Act.Call(r.ctx, r.owner(), requests.Action{Ref: string(open[0].Thread.Ref), Action: channels.ActDeny})
		r.must(err)
		return string(open[0].Thread.Ref)
	}
	old := denied()
	r.clock.Advance(20 * time.Hour)
	recent := denied()
	r.clock.Advance(5 * time.Hour)
	r.reload()
	r.settle("the old prompt is gone", func() bool { return r.isPurged(old) })
	same(r, "recent", r.isPurged(recent), false)
}

func TestAPurgedThreadDoesNotComeBackFromItsFile(t *testing.T) {
	t.Parallel()
	m := onDisk(newRig(t))
	m.tenant.Retention = week
	ref := m.start().ask("intent: Shut the dor")
	m.act("ana", ref, channels.ActDone, "")
	file := m.written(partIn("finished", ref), "status: completed")
	m.clock.Advance(2 * week)
	m.settle("it is purged", func() bool { return m.isPurged(ref) })

	// A folder at a new place is read from the start. The stranger is old enough to be purged too.
	m.stop()
	m.tenant.Folder, m.tenant.Retention = t.TempDir(), 0
	m.save(partIn("finished", ref), strings.ReplaceAll(file, "dor", "door"))
	m.save(partIn("canceled", ref), strings.ReplaceAll(file, "claude", "another-agent"))
	m.start()
	m.settle("the stranger is read", func() bool { return len(m.refs()) > 0 })
	same(m.rig, "threads", len(m.refs()), 1)
	same(m.rig, "the stranger has the purged ref", slices.Contains(m.refs(), ref), false)
	same(m.rig, "problems", m.problems(), "")

	m.must(os.RemoveAll(filepath.Join(m.tenant.Folder, filepath.Dir(partIn("finished", ref)))))
	m.written(partIn("received", m.ask("intent: The mirror goes on")), "pending")
	same(m.rig, "the deleted file", m.text(partIn("finished", ref)), "")
}

// slowSweep lets something happen after retention has chosen what to keep.
type slowSweep struct {
	store.Store
	meanwhile func() (before time.Time)
	swept     func()
}

func (s slowSweep) SweepBlobs(ctx context.Context, tenant store.Tenant, _ time.Time, keep map[string]bool) (int64, error) {
	defer s.swept()
	return s.Store.SweepBlobs(ctx, tenant, s.meanwhile(), keep)
}

func TestRetentionSparesAnOldFileThatIsAttachedDuringASweep(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	ref := r.ask("intent: Photo?")
	file, err := ops.Upload.Call(r.ctx, r.person("ana"), requests.Upload{Name: "note.txt", Content: strings.NewReader("long ago")})
	r.must(err)
	r.stop()

	chosen, swept, attached := make(chan struct{}), make(chan struct{}), make(chan time.Time)
	r.through = slowSweep{Store: r.store, swept: sync.OnceFunc(func() { close(swept) }), meanwhile: sync.OnceValue(func() time.Time {
		close(chosen)
		return <-attached
	})}
	r.tenant.Retention = week
	r.start()
	<-chosen
	before := time.Now().Add(20 * time.Millisecond)
	time.Sleep(50 * time.Millisecond) // A file's age is real time.
	_, err = ops.Act.Call(r.ctx, r.person("ana"), requests.Action{Ref: ref, Action: channels.ActAnswer, Files: []mess.Attachment{file}})
	attached <- before
	r.must(err)
	<-swept
	same(r, "bytes kept", r.blobBytes(), file.Size)
}
