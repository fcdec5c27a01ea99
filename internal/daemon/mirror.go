package daemon

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"time"

	"messrelay/config"
	"messrelay/internal/advice"
	"messrelay/relay"
	"messrelay/store"
	"messrelay/store/folder"
)

// mirrors holds the tenants that have any, by name.
type mirrors map[string]mirrored

// mirrored is a tenant's trees, and the settings that they were opened with.
type mirrored struct {
	relay.Trees
	folder string
	github config.GitHub
}

// openTrees returns the trees of some tenants, and notes them in next. Those of last that can go on are kept.
func (d *daemon) openTrees(tenants map[string]*config.Tenant, next, last mirrors) (map[string]relay.Trees, error) {
	all := map[string]relay.Trees{}
	for name, t := range tenants {
		if delete(next, name); t == nil || t.Folder == "" && t.GitHub.Repo == "" {
			continue
		}
		var trees relay.Trees
		before := last[name]
		if before.folder == t.Folder {
			trees.Folder = before.Folder
		}
		if sameRepository(before.github, t.GitHub) {
			trees.GitHub = before.GitHub
		}
		trees, err := d.fillTrees(trees, name, *t)
		if all[name], next[name] = trees, (mirrored{trees, t.Folder, t.GitHub}); err != nil {
			return nil, config.Mistakes{name: fmt.Errorf("tenant %s: %w", name, err)}
		}
	}
	return all, nil
}

func (d *daemon) fillTrees(trees relay.Trees, name string, t config.Tenant) (relay.Trees, error) {
	log := d.Log.With("tenant", name)
	if trees.Folder == nil && t.Folder != "" {
		memory := filepath.Join(string(d.dir), "folder-"+url.QueryEscape(name)+".cache")
		tree, err := folder.New(folder.Options{Dir: t.Folder, Memory: memory, Clock: d.Clock, Log: log})
		if err != nil {
			return trees, err
		}
		trees.Folder = tree
	}
	if g := t.GitHub; trees.GitHub == nil && g.Repo != "" {
		tree, err := NewRepository(g, d.Clock, log)
		if err != nil {
			return trees, err
		}
		trees.GitHub = tree
	}
	return trees, nil
}

// checkRepository asks GitHub whether a token's owner may write to a repository.
func (d *daemon) checkRepository(ctx context.Context, g config.GitHub) error {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	tree, err := NewRepository(g, d.Clock, d.Log)
	if err != nil {
		return err
	}
	defer tree.Close()
	info, err := tree.Describe(ctx)
	return cmp.Or(err, advice.Refusal(info))
}

func sameRepository(a, b config.GitHub) bool {
	return a.Repo == b.Repo && a.APIURL == b.APIURL && a.AllowPublic == b.AllowPublic && a.Token.Equal(b.Token) && a.WebhookSecret.Equal(b.WebhookSecret)
}

// closeTrees closes the trees of old that kept does not use.
func (d *daemon) closeTrees(old, kept mirrors) {
	for name, trees := range old {
		for _, tree := range []store.Tree{trees.Folder, trees.GitHub} {
			if tree == nil || tree == kept[name].Folder || tree == kept[name].GitHub {
				continue
			}
			if err := tree.Close(); err != nil {
				d.Log.Warn("could not close a mirror", "tenant", name, "error", err)
			}
		}
	}
}

// pushHook hands a tenant's repository its push events. The tree checks the signature.
func (d *daemon) pushHook(w http.ResponseWriter, r *http.Request) {
	m := d.running.Load().mirrors[r.PathValue("tenant")]
	handler, ok := m.GitHub.(http.Handler)
	if !ok || m.github.WebhookSecret.IsZero() {
		http.NotFound(w, r)
		return
	}
	handler.ServeHTTP(w, r)
}
