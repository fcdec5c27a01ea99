//go:build linux

package soak

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"messrelay/config"
	"messrelay/internal/api"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// limitFiles stands in for a full disk: no write of the daemon's may pass size.
func (d *daemon) limitFiles(t testing.TB, size uint64) {
	var limit unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &limit))
	limit.Cur = min(size, limit.Max)
	must(t, unix.Prlimit(d.cmd.Process.Pid, unix.RLIMIT_FSIZE, &limit, nil))
}

func requireError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(err.Error(), part) }) {
		t.Errorf("got %.500v, want an error with %q", err, parts)
	}
}

func requestFor(intent any) requests.Sending {
	return requests.Sending{Text: fmt.Sprintf("request: {intent: %s}", intent)}
}

func TestAFullDiskLosesNothing(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), waitLimit)
	defer cancel()
	r := &run{saboteur: saboteur{world: newWorld(t, 2, 1)}}
	d := r.hosts[0].start()
	var stories []*story
	for _, tn := range r.world.tenants {
		s := newStory(ctx, tn, 0, 1)
		s.ask("image")
		must(t, until(ctx, func() bool { return tn.hasDelivered(ctx) }))
		stories = append(stories, s)
	}
	r.awaitQuiet()

	d.limitFiles(t, 100)
	for _, s := range stories {
		client := d.client(api.ClientOptions{Tenant: s.tenant.name, Name: "rover"})
		_, err := ops.Send.Call(ctx, client, requestFor("Refused"))
		requireError(t, err, "cannot write to the store", "file too large", "disk has room")
		_, err = ops.Upload.Call(ctx, client, requests.Upload{Name: "door.png", Content: bytes.NewReader(s.photo().Data)})
		requireError(t, err, "cannot write to the store", "file too large", "disk has room")
		_, err = ops.Get.Call(ctx, client, requests.Lookup{Ref: string(s.ref)})
		must(t, err)
		client.Close()
		s.reply(s.tenant.ana, "Here it is, %s", s.photo())
	}
	must(t, until(ctx, func() bool { return strings.Contains(d.log(), "a Slack event was not stored") }))

	// Slack would send the reply again only once this test has timed out.
	d.limitFiles(t, unix.RLIM_INFINITY)
	for i, s := range stories {
		s.await(mess.Completed)
		must(t, s.err)
		r.promises = append(r.promises, promises{tenant: i, requests: []acknowledged{s.acknowledged}})
	}
	d.end(syscall.SIGKILL)
	r.revive()
	found, sights := r.settle(none)
	if !none(found) || len(sights[0].threads) != 1 {
		t.Errorf("%d threads are stored, and one was acknowledged\n%s", len(sights[0].threads), found)
	}
}

// damagedHost has a stopped store, and a sound copy of its file.
type damagedHost struct {
	bareHost
	path  string
	sound []byte
}

func newDamagedHost(t *testing.T) damagedHost {
	h := damagedHost{bareHost: newBareHost(t)}
	d := h.start()
	for range 20 {
		must(t, h.ask(0))
	}
	d.end(syscall.SIGTERM)
	h.path = filepath.Join(config.RelayDir(h.dir), "relay.db")
	var err error
	h.sound, err = os.ReadFile(h.path)
	must(t, err)
	return h
}

// try runs a daemon on a store file, and returns how many requests it still has.
// It must say of the rest that the file is damaged, and keep a file that it refuses.
func (h damagedHost) try(what string, file []byte) (kept int) {
	must(h.t, os.WriteFile(h.path, file, 0o600))
	d, started := h.tryStart()
	defer d.end(syscall.SIGTERM)
	complaint := h.path + " is damaged"
	if !started {
		if after, _ := os.ReadFile(h.path); !strings.Contains(d.log(), complaint) || !bytes.Equal(after, file) {
			h.t.Errorf("%s: the file has changed, or the daemon does not say why it ended:\n%s", what, d.log())
		}
		return 0
	}
	client := d.client(api.ClientOptions{})
	defer client.Close()
	for ref, intent := range h.intents {
		view, err := ops.Get.Call(h.t.Context(), client, requests.Lookup{Ref: string(ref)})
		switch {
		case err == nil && view.Thread.Intent == intent:
			kept++
		case !strings.Contains(fmt.Sprint(err, d.log()), complaint):
			h.t.Errorf("%s: %s has gone without a word of damage: %v", what, ref, err)
		}
	}
	return kept
}

var everyPage = flag.Bool("every-page", false, "damage each page of the store in turn, not one in five")

func TestADamagedStoreSaysSo(t *testing.T) {
	t.Parallel()
	h, page := newDamagedHost(t), os.Getpagesize()
	if kept := h.try("cut off", h.sound[:4*page]); kept > 0 {
		t.Errorf("a file of four pages still had %d requests", kept)
	}
	h.try("emptied", nil)
	noise := rand.NewChaCha8([32]byte{})
	// The first two pages are the headers. After them, only some are in use.
	pages := []int{0, 1}
	for n := 2; n < len(h.sound)/page; n++ {
		if used := slices.Max(h.sound[n*page:][:page]) > 0; used && (*everyPage || n%5 == 0) {
			pages = append(pages, n)
		}
	}
	for _, n := range pages {
		file := slices.Clone(h.sound)
		_, _ = noise.Read(file[n*page:][:page])
		h.try(fmt.Sprint("noise in page ", n), file)
	}
	if kept := h.try("restored", h.sound); kept != len(h.intents) {
		t.Errorf("the restored file has %d of %d requests", kept, len(h.intents))
	}
}
