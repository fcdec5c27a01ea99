package github

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"unicode/utf8"

	gh "github.com/google/go-github/v66/github"

	"messrelay/store"
)

const (
	// GitHub is seen to fail near 37.5 MB for a blob, and near 2.5 MB for a tree's body.
	maxBlob     = 35 << 20
	maxTreeBody = 2_000_000
	maxInline   = maxTreeBody - 100_000

	// firstFile starts an empty repository, which takes no git objects until it has a commit.
	firstFile = store.ExchangeDir + "/.gitkeep"
)

var errMoved = &store.TreeError{Fault: store.Conflict, Cause: "the branch has moved since it was read"}

// Apply implements store.Tree. Any commit that the caller has not scanned is a conflict.
func (t *Tree) Apply(ctx context.Context, batch store.Batch) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.scanned || t.branch == "" {
		return errMoved
	}
	after, err := batch.Outcome(t.known)
	if err != nil {
		return err
	}
	edits, blobs, err := t.plan(batch, after)
	if err != nil || len(edits) == 0 {
		return err
	}
	if err := t.checkWritable(ctx); err != nil {
		return err
	}
	if t.head.sha == "" {
		if err := t.initialize(ctx); err != nil {
			return err
		}
	}
	if err := t.upload(ctx, blobs); err != nil {
		return err
	}
	next, err := t.build(ctx, cmp.Or(batch.Message, "Update"), edits)
	if statusOf(err) == http.StatusUnprocessableEntity && store.FaultOf(err) != store.Invalid {
		clear(t.uploaded) // GitHub may have dropped them since
	}
	if err != nil {
		return err
	}
	if err := t.advance(ctx, next.sha); err != nil {
		return err
	}
	t.moveTo(next)
	clear(t.uploaded)
	for entry, files := range after {
		if t.known[entry] = files; len(files) == 0 {
			delete(t.known, entry)
		}
	}
	return nil
}

// plan returns the edits that lead to after, and the blobs to upload for them.
func (t *Tree) plan(batch store.Batch, after map[string][]store.File) ([]*gh.TreeEntry, map[store.Version]store.FileWrite, error) {
	written := map[store.Version][]byte{}
	for _, w := range batch.Writes {
		written[store.VersionOf(w.Data)] = w.Data
	}
	before := map[string]store.Version{}
	for entry := range after {
		for _, f := range t.known[entry] {
			before[f.Path] = f.Version
			delete(written, f.Version) // GitHub has these bytes
		}
	}
	var edits []*gh.TreeEntry
	blobs := map[store.Version]store.FileWrite{}
	for _, entry := range slices.Sorted(maps.Keys(after)) {
		for _, f := range after[entry] {
			unchanged := before[f.Path] == f.Version
			if delete(before, f.Path); unchanged {
				continue
			}
			e := edit(f.Path)
			data, isNew := written[f.Version]
			if isNew && fitsInline(data) {
				e.Content = gh.String(string(data))
			} else {
				e.SHA = gh.String(string(f.Version))
			}
			if isNew && e.SHA != nil {
				if err := f.CheckSize(maxBlob); err != nil {
					return nil, nil, err
				}
				blobs[f.Version] = store.FileWrite{Path: f.Path, Data: data}
			}
			edits = append(edits, e)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(before)) {
		edits = append(edits, edit(path))
	}
	return edits, blobs, nil
}

// edit deletes a file, until it is given a SHA or Content.
func edit(path string) *gh.TreeEntry {
	return &gh.TreeEntry{Path: &path, Mode: gh.String(fileMode), Type: gh.String("blob")}
}

// fitsInline reports whether data can travel unharmed as JSON text in a tree's body.
func fitsInline(data []byte) bool {
	return len(data) <= maxInline && utf8.Valid(data) && !bytes.Contains(data, []byte{0}) &&
		encodedSize(&gh.TreeEntry{Content: gh.String(string(data))}) <= maxInline
}

func encodedSize(e *gh.TreeEntry) int {
	encoded, _ := json.Marshal(e) // strings always encode
	return len(encoded) + len(",")
}

// split cuts edits into bodies that GitHub will take.
func split(edits []*gh.TreeEntry) [][]*gh.TreeEntry {
	var bodies [][]*gh.TreeEntry
	room := 0
	for _, e := range edits {
		size := encodedSize(e)
		if size > room {
			bodies, room = append(bodies, nil), maxTreeBody
		}
		bodies[len(bodies)-1] = append(bodies[len(bodies)-1], e)
		room -= size
	}
	return bodies
}

func (t *Tree) initialize(ctx context.Context) error {
	made, err := put(ctx, t, func(c *gh.Client) (*gh.RepositoryContentResponse, *gh.Response, error) {
		return c.Repositories.CreateFile(ctx, t.owner, t.name, firstFile,
			&gh.RepositoryContentFileOptions{Message: gh.String("Start the exchange"), Content: []byte("\n")})
	})
	status := statusOf(err)
	lostRace := store.FaultOf(err) == store.Temporary && (status == http.StatusConflict || status == http.StatusUnprocessableEntity)
	if lostRace || err == nil && len(made.Parents) > 0 {
		return errMoved
	}
	if err != nil {
		return err
	}
	first := commit{made.GetSHA(), made.GetTree().GetSHA()}
	if first.sha == "" || first.tree == "" {
		return errMoved
	}
	t.moveTo(first)
	return nil
}

func (t *Tree) upload(ctx context.Context, blobs map[store.Version]store.FileWrite) error {
	for version, file := range blobs {
		if t.uploaded[version] {
			continue
		}
		_, err := put(ctx, t, func(c *gh.Client) (*gh.Blob, *gh.Response, error) {
			content := base64.StdEncoding.EncodeToString(file.Data)
			return c.Git.CreateBlob(ctx, t.owner, t.name, &gh.Blob{Content: &content, Encoding: gh.String("base64")})
		})
		if r, ok := errors.AsType[*refusal](err); ok && r.meaning.Fault == store.Invalid {
			r.meaning.Path = file.Path
		}
		if err != nil {
			return err
		}
		t.uploaded[version] = true
	}
	return nil
}

// build makes a commit on top of head, which nobody sees yet.
func (t *Tree) build(ctx context.Context, message string, edits []*gh.TreeEntry) (commit, error) {
	bodies := split(edits)
	// Starting what the limits would not let us finish would waste the calls.
	if err := t.limits.allow(len(bodies) + 2); err != nil {
		return commit{}, err
	}
	tree := t.head.tree
	for _, body := range bodies {
		if tree == "" {
			// Without a base, the commit would delete every other file.
			return commit{}, &store.TreeError{Fault: store.Temporary, Cause: "GitHub answered without a tree"}
		}
		made, err := put(ctx, t, func(c *gh.Client) (*gh.Tree, *gh.Response, error) {
			return c.Git.CreateTree(ctx, t.owner, t.name, tree, body)
		})
		if err != nil {
			return commit{}, err
		}
		tree = made.GetSHA()
	}
	made, err := put(ctx, t, func(c *gh.Client) (*gh.Commit, *gh.Response, error) {
		return c.Git.CreateCommit(ctx, t.owner, t.name,
			&gh.Commit{Message: &message, Tree: &gh.Tree{SHA: &tree}, Parents: []*gh.Commit{{SHA: &t.head.sha}}}, nil)
	})
	return commit{made.GetSHA(), tree}, err
}

// advance moves the branch to a commit, only ever forwards.
func (t *Tree) advance(ctx context.Context, sha string) error {
	ref, err := put(ctx, t, func(c *gh.Client) (*gh.Reference, *gh.Response, error) {
		return c.Git.UpdateRef(ctx, t.owner, t.name,
			&gh.Reference{Ref: gh.String("refs/heads/" + t.branch), Object: &gh.GitObject{SHA: &sha}}, false)
	})
	if err == nil && ref.GetObject().GetSHA() != sha {
		return errMoved
	}
	if store.FaultOf(err) != store.Temporary {
		return err
	}
	if r, ok := errors.AsType[*refusal](err); ok {
		switch {
		case r.status == http.StatusConflict, mentions(r.message, "fast forward", "fast-forward", "cannot be updated", "does not exist"):
			return errMoved
		case r.status == http.StatusUnprocessableEntity:
			// Protection rules word their refusals in many ways.
			return t.protected(fmt.Sprintf("(%.200q)", r.message))
		}
	}
	// The answer was lost, but the update may have landed.
	if head, pollErr := t.pollBranch(ctx); pollErr == nil && head == sha {
		return nil
	}
	return err
}
