package github

import (
	"context"
	"fmt"
	"maps"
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

// listings remembers the git tree that each directory last had. In a repository too
// large to list at once, only the directories that changed are then fetched, and a
// Scan that a rate limit cut short carries on where it stopped.
type listings struct {
	byDir map[string]listing
	// huge holds the directories whose recursive listing was cut off.
	huge map[string]bool
}

type listing struct {
	id    string
	nodes []node
}

// list returns the files of each entry in a root tree that is on no shelf, and the checksum of every day.
func (t *Tree) list(ctx context.Context, root string) (map[string][]store.File, store.Shelves, error) {
	entries, sums, used := map[string][]store.File{}, store.Shelves{}, map[string]listing{}
	var walk func(dir, id string) error
	walk = func(dir, id string) error {
		nodes, err := t.children(ctx, dir, id)
		if err != nil {
			return err
		}
		used[dir] = listing{id, nodes}
		for _, n := range nodes {
			p := path.Join(dir, n.name)
			entry, visible := store.EntryOf(p)
			if day := store.ShelfOf(entry); day != "" && entry == p {
				sums.Add(day, entry, n.id)
			}
			switch _, holdsEntries := store.EntryOf(p + "/x"); {
			case t.shelves.Has(entry):
			case visible && !n.isDir:
				entries[entry] = append(entries[entry], store.File{Path: p, Version: store.Version(n.id), Size: n.size})
			case n.isDir && (holdsEntries || p == store.ExchangeDir):
				if err := walk(p, n.id); err != nil {
					return err
				}
			}
		}
		return nil
	}
	if err := walk(".", root); err != nil {
		return nil, nil, lagging(err)
	}
	t.listings.byDir = used
	t.listings.forget(t.shelves)
	for _, files := range entries {
		slices.SortFunc(files, store.File.Compare)
	}
	return entries, sums, nil
}

// forget drops the listings of shelved entries, and of the directories that name them.
func (l *listings) forget(shelves store.Shelves) {
	l.byDir = store.Unshelved(shelves, l.byDir)
	maps.DeleteFunc(l.byDir, func(dir string, listed listing) bool {
		return slices.ContainsFunc(listed.nodes, func(n node) bool { return shelves.Has(dir + "/" + n.name) })
	})
}

// emptyTree is git's tree without files, for which GitHub answers 404.
const emptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

func (t *Tree) children(ctx context.Context, dir, id string) ([]node, error) {
	if id == "" || id == emptyTree {
		return nil, nil
	}
	if listed := t.listings.byDir[dir]; listed.id == id {
		return listed.nodes, nil
	}
	recursive := !t.listings.huge[dir]
	tree, err := get(ctx, t, func(c *gh.Client) (*gh.Tree, *gh.Response, error) {
		return c.Git.GetTree(ctx, t.owner, t.name, id, recursive)
	})
	switch {
	case err != nil:
		return nil, err
	case !tree.GetTruncated():
		t.listings.remember(dir, id, tree.Entries, recursive)
		return t.listings.byDir[dir].nodes, nil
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

// remember keeps a listing for each directory that it covers.
func (l *listings) remember(top, id string, listed []*gh.TreeEntry, recursive bool) {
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
		l.byDir[path.Join(top, dir)] = listing{id, nodes[dir]}
	}
}
