package main

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"messrelay/config"
	"messrelay/internal/daemon"
	"messrelay/internal/drivers"
	"messrelay/mess"
	"messrelay/store"
)

const (
	// agentName is the default of MESS_AGENT_ID.
	agentName     = "claude-agent"
	threadsPerDay = 500
)

// seed puts finished threads straight into the store and the folder.
func (s *site) seed(count int) {
	db := must(daemon.OpenStore(s.ctx, must(config.Load(drivers.All, s.variable)), slog.New(slog.DiscardHandler)))
	defer func() { check(db.Close()) }()
	first := time.Now().UTC().AddDate(0, 0, -count/threadsPerDay-2).Truncate(24 * time.Hour)
	for from := 0; from < count; from += threadsPerDay {
		change := store.Change{State: map[string][]byte{}}
		for i := range min(threadsPerDay, count-from) {
			r := finished(first.AddDate(0, 0, from/threadsPerDay).Add(time.Duration(i)*time.Minute), i+1)
			r.Thread.Origin = db.ID()
			s.writeFiles(r, change.State)
			change.Put = append(change.Put, r)
		}
		stored := from + len(change.Put)
		change.State[s.mirrorKey("position")] = fmt.Appendf(nil, `{"cursor":%d,"attached":true,"entries":%d}`, stored, stored)
		must(db.Commit(s.ctx, config.DefaultTenant, store.Write{Decide: func(store.Snapshot) (store.Change, error) { return change, nil }}))
	}
}

func (s *site) variable(name string) string {
	for _, variable := range slices.Backward(s.env) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// finished is a request that was posted, answered and read.
func finished(at time.Time, serial int) store.Record {
	ref := mess.NewRef(mess.Day(at), serial)
	thread := mess.Open(ref, mess.Message{From: mess.Actor{ID: agentName}, Received: at, Channel: "mcp", Items: mess.RequestItems(
		mess.Map().WithText("intent", "Is the door closed?").With("context", mess.Texts("The car left at eight")),
	)})
	thread = must(mess.Apply(thread, mess.Message{
		From: mess.Actor{ID: "ana"}, Received: at.Add(time.Second), Channel: "slack", Re: string(ref),
		Items: []mess.Item{mess.StatusItem(mess.Completed, ""), mess.ResponseItem(mess.Text("It is closed"))},
	}, mess.ExecutorRole))
	return store.Record{
		Thread: thread, Revision: 2, Read: 2, Announced: at, Aliases: []string{"twin:" + rand.Text()},
		Deliveries: []store.Delivery{{
			Destination: "cards", Key: rand.Text(), State: store.Delivered, Queued: at, Asked: at,
			Post: store.Post{Channel: "C0ARCHIVED", ID: fmt.Sprint(at.Unix(), ".000000")},
		}},
	}
}

// writeFiles also notes in state what the mirror would have. Should that format
// change, the daemon reads the files instead, which only takes longer.
func (s *site) writeFiles(r store.Record, state map[string][]byte) {
	t, digest := r.Thread, sha256.New()
	dir := filepath.Join(s.dir, t.Dir())
	check(os.MkdirAll(dir, 0o700))
	for _, part := range must(mess.EncodeThread(t, mess.EncodeOptions{})).Parts {
		path := filepath.Join(dir, part.Name)
		check(os.WriteFile(path, part.Data, 0o600))
		check(os.Chtimes(path, t.Updated, t.Updated))
		fmt.Fprintf(digest, "%q%s", part.Name, store.VersionOf(part.Data))
	}
	state[s.mirrorKey("entry/"+store.ExchangeDir+"/"+t.Dir())] = fmt.Appendf(nil,
		`{"ref":%q,"digest":"%.12x","revision":%d,"status":%q}`, t.Ref, digest.Sum(nil), r.Revision, t.Status)
}

func (s *site) mirrorKey(name string) string {
	return fmt.Sprintf("mirror/%.8x/%s", sha256.Sum256([]byte(s.dir)), name)
}
