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
	"messrelay/relay"
	"messrelay/store"
	"messrelay/store/folder"
)

// openTrees gives next its tenants' trees. Those of last that can go on are kept.
func (d *daemon) openTrees(next, last *setup) error {
	next.trees = map[string]relay.Trees{}
	for name, t := range next.config.Tenants {
		var trees relay.Trees
		if last != nil {
			before := last.config.Tenants[name]
			if before.Folder == t.Folder {
				trees.Folder = last.trees[name].Folder
			}
			if sameRepository(before.GitHub, t.GitHub) {
				trees.GitHub = last.trees[name].GitHub
			}
		}
		trees, err := d.fillTrees(trees, name, t)
		if next.trees[name] = trees; err != nil {
			return config.Mistakes{name: fmt.Errorf("tenant %s: %w", name, err)}
		}
	}
	return nil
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
	if err == nil && !info.CanWrite {
		return fmt.Errorf("this token cannot write to %s; give one with read and write access to its contents", g.Repo)
	}
	return cmp.Or(err, info.CheckPrivacy())
}

func sameRepository(a, b config.GitHub) bool {
	return a.Repo == b.Repo && a.APIURL == b.APIURL && a.AllowPublic == b.AllowPublic && a.Token.Equal(b.Token) && a.WebhookSecret.Equal(b.WebhookSecret)
}

// closeTrees closes those of s that kept does not use. Either may be nil.
func (d *daemon) closeTrees(s, kept *setup) {
	if s == nil {
		return
	}
	for name, trees := range s.trees {
		for _, tree := range []store.Tree{trees.Folder, trees.GitHub} {
			if tree == nil || kept != nil && (tree == kept.trees[name].Folder || tree == kept.trees[name].GitHub) {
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
	running, name := d.running.Load(), r.PathValue("tenant")
	handler, ok := running.trees[name].GitHub.(http.Handler)
	if !ok || running.config.Tenants[name].GitHub.WebhookSecret.IsZero() {
		http.NotFound(w, r)
		return
	}
	handler.ServeHTTP(w, r)
}
