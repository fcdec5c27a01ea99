//go:build linux

package soak

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"

	"messrelay/config"
	"messrelay/internal/api"
	"messrelay/internal/testing/sim"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

// sight is all that can be seen of a tenant from outside.
type sight struct {
	threads []mess.Thread
	// photos holds the hashes of each thread's attachments, as downloaded.
	photos   map[mess.Ref][]string
	cards    []card
	settings config.Settings
	// mirrors holds each mirror's files by path.
	mirrors map[string]map[string]string
}

type card struct {
	sim.Message
	beneath []sim.Message
}

func (t *tenant) observe(ctx context.Context) (sight, error) {
	client := t.fleet.anyAlive().client(t.admin())
	defer client.Close()
	s := sight{photos: map[mess.Ref][]string{}, mirrors: map[string]map[string]string{}}
	view, err := ops.Settings.Call(ctx, client, struct{}{})
	if s.settings = view.Settings; err != nil {
		return s, err
	}
	if s.threads, err = listAll(ctx, client); err != nil {
		return s, err
	}
	for _, thread := range s.threads {
		for _, file := range thread.Attachments {
			// One that cannot be downloaded is reported as lost.
			if hash, err := hashOf(ctx, client, requests.File{Ref: string(thread.Ref), Name: file.Name}); err == nil {
				s.photos[thread.Ref] = append(s.photos[thread.Ref], hash)
			}
		}
	}
	for _, m := range t.chat.Messages(t.channel) {
		s.cards = append(s.cards, card{m, t.chat.Thread(m)})
	}
	if t.folder != "" {
		s.mirrors["folder"] = readFolder(t.folder)
	}
	if t.github != nil {
		s.mirrors["repository"] = t.github.Files()
	}
	return s, nil
}

func (t *tenant) hasDelivered(ctx context.Context) bool {
	page, err := call(ctx, t.fleet, t.admin(), func(c *api.Client) (requests.Page, error) {
		return ops.List.Call(ctx, c, requests.Query{Set: store.Undelivered, Limit: 1, Notes: true})
	})
	return err == nil && len(page.Threads) == 0
}

func listAll(ctx context.Context, client *api.Client) (threads []mess.Thread, err error) {
	for query := (requests.Query{Limit: 200, Notes: true}); ; {
		page, err := ops.List.Call(ctx, client, query)
		for _, view := range page.Threads {
			threads = append(threads, view.Thread)
		}
		if query.Cursor = page.Next; err != nil || page.Next == "" {
			return threads, err
		}
	}
}

func hashOf(ctx context.Context, client *api.Client, file requests.File) (string, error) {
	content, err := ops.Open.Call(ctx, client, file)
	if err != nil {
		return "", err
	}
	defer content.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, content)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

// readFolder leaves out what moves while it is read. The check then looks again.
func readFolder(dir string) map[string]string {
	files, folder := map[string]string{}, os.DirFS(dir)
	_ = fs.WalkDir(folder, ".", func(path string, _ fs.DirEntry, _ error) error {
		if data, err := fs.ReadFile(folder, path); err == nil {
			files[path] = string(data)
		}
		return nil
	})
	return files
}
