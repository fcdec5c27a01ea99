package github

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"path"

	gh "github.com/google/go-github/v66/github"

	"messrelay/store"
)

const (
	workflowsDir = ".github/workflows"
	maxWorkflow  = 1 << 20
)

// Describe implements store.Tree. GitHub tells what the token's owner may do, not
// what the token may, so a read-only token can pass as CanWrite until it has tried.
func (t *Tree) Describe(ctx context.Context) (store.TreeInfo, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	repo, err := t.repository(ctx)
	if err != nil {
		return store.TreeInfo{Location: t.opts.Repo}, err
	}
	info := t.info(repo)

	// GetBranch would bypass the client's handling of errors.
	branch, _, err := getJSON[gh.Branch](ctx, t, "/branches/"+url.PathEscape(info.Branch), "")
	if statusOf(err) == http.StatusNotFound { // the repository is empty
		return info, nil
	}
	if err != nil {
		return info, err
	}
	info.Protected = branch.GetProtected()
	info.Notifier, err = t.findNotifier(ctx)
	return info, err
}

// findNotifier looks for a workflow that watches new requests, whatever it is called.
func (t *Tree) findNotifier(ctx context.Context) (string, error) {
	workflows, err := get(ctx, t, func(c *gh.Client) ([]*gh.RepositoryContent, *gh.Response, error) {
		_, dir, resp, err := c.Repositories.GetContents(ctx, t.owner, t.name, workflowsDir, nil)
		return dir, resp, err
	})
	if statusOf(err) == http.StatusNotFound {
		return "", nil
	}
	for _, w := range workflows {
		ext := path.Ext(w.GetName())
		if w.GetType() != "file" || ext != ".yml" && ext != ".yaml" || w.GetSize() > maxWorkflow {
			continue
		}
		text, err := t.download(ctx, store.File{Path: w.GetPath(), Version: store.Version(w.GetSHA()), Size: int64(w.GetSize())})
		if err != nil {
			return "", err
		}
		if bytes.Contains(text, []byte(store.StatePrefix+"received")) ||
			mentions(w.GetName(), "notif") && bytes.Contains(text, []byte(store.ExchangeDir)) {
			return w.GetPath(), nil
		}
	}
	return "", err
}
