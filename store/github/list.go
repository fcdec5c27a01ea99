package github

import (
	"context"
	"fmt"
	"path"
	"slices"

	gh "github.com/google/go-github/v66/github"

	"messrelay/store"
)

const (
	fileMode = "100644"
	linkMode = "120000"
)

// node is a file or a directory in a git tree.
type node struct {
	name, id string
	size     int64
	isDir    bool
}

// listings remembers git trees, which never change. In a repository too large to
// list at once, only the directories that changed are then fetched, and a Scan
// that a rate limit cut short carries on where it stopped.
type listings struct {
	byID map[string][]node
	// huge holds the directories whose recursive listing was cut off.
	huge map[string]bool
}

// list returns the files of each entry in a root tree.
func (t *Tree) list(ctx context.Context, root string) (map[string][]store.File, error) {
	entries, used := map[string][]store.File{}, map[string][]node{}
	var walk func(dir, id string) error
	walk = func(dir, id string) error {
		nodes, err := t.children(ctx, dir, id)
		if err != nil {
			return err
		}
		used[id] = nodes
		for _, n := range nodes {
			p := path.Join(dir, n.name)
			if entry, visible := store.EntryOf(p); visible && !n.isDir {
				entries[entry] = append(entries[entry], store.File{Path: p, Version: store.Version(n.id), Size: n.size})
			} else if _, holdsEntries := store.EntryOf(p + "/x"); n.isDir && (holdsEntries || p == store.ExchangeDir) {
				if err := walk(p, n.id); err != nil {
					return err
				}
			}
		}
		return nil
	}
	if err := walk(".", root); err != nil {
		return nil, err
	}
	t.listings.byID = used
	for _, files := range entries {
		slices.SortFunc(files, store.File.Compare)
	}
	return entries, nil
}

// emptyTree is git's tree without files, for which GitHub answers 404.
const emptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

func (t *Tree) children(ctx context.Context, dir, id string) ([]node, error) {
	if nodes, ok := t.listings.byID[id]; ok || id == emptyTree {
		return nodes, nil
	}
	recursive := !t.listings.huge[dir]
	tree, err := get(ctx, t, func(c *gh.Client) (*gh.Tree, *gh.Response, error) {
		return c.Git.GetTree(ctx, t.owner, t.name, id, recursive)
	})
	switch {
	case err != nil:
		return nil, err
	case !tree.GetTruncated():
		t.listings.remember(id, tree.Entries, recursive)
		return t.listings.byID[id], nil
	case recursive:
		t.listings.huge[dir] = true
		return t.children(ctx, dir, id)
	}
	return nil, &store.TreeError{
		Fault: store.Broken,
		Cause: fmt.Sprintf("directory %q of %s holds more than GitHub will list", dir, t.opts.Repo),
		Fix:   "move old threads out of it",
	}
}

// remember keeps a listing under the ID of each tree that it covers.
func (l listings) remember(id string, listed []*gh.TreeEntry, recursive bool) {
	ids, nodes := map[string]string{".": id}, map[string][]node{}
	for _, e := range listed {
		isDir := e.GetType() == "tree"
		if isDir && recursive {
			ids[e.GetPath()] = e.GetSHA()
		}
		if isDir || e.GetType() == "blob" && e.GetMode() != linkMode {
			dir, name := path.Dir(e.GetPath()), path.Base(e.GetPath())
			nodes[dir] = append(nodes[dir], node{name, e.GetSHA(), int64(e.GetSize()), isDir})
		}
	}
	for dir, id := range ids {
		l.byID[id] = nodes[dir]
	}
}
