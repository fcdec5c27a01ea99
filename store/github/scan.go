package github

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v66/github"

	"messrelay/store"
)

// staleTime is how long GitHub may go on showing an older head. One that is
// still there afterwards was put back by a force-push.
const staleTime = time.Minute

// Scan implements store.Tree.
func (t *Tree) Scan(ctx context.Context) ([]store.Entry, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	head, err := t.latest(ctx)
	if err != nil || t.scanned && head == t.head && !t.relist {
		return nil, err
	}
	entries, sums, err := t.list(ctx, head.tree)
	if err != nil {
		return nil, err
	}
	changed := differences(t.known, entries)
	t.moveTo(head)
	t.known, t.scanned, t.relist = entries, true, false
	if t.disturbed = t.shelves.Differing(sums); len(t.disturbed) > 0 {
		t.signal()
	}
	return changed, nil
}

// latest returns the branch's commit, or head if GitHub shows an older one.
func (t *Tree) latest(ctx context.Context) (commit, error) {
	sha, err := t.poll(ctx)
	if err != nil {
		return commit{}, err
	}
	maps.DeleteFunc(t.pastHeads, func(_ string, at time.Time) bool { return t.opts.Clock.Since(at) >= staleTime })
	if _, passed := t.pastHeads[sha]; passed || sha == t.head.sha {
		return t.head, nil
	}
	if sha == "" {
		return commit{}, nil
	}
	c, err := get(ctx, t, func(c *gh.Client) (*gh.Commit, *gh.Response, error) {
		return c.Git.GetCommit(ctx, t.owner, t.name, sha)
	})
	if err != nil {
		return commit{}, lagging(err)
	}
	if stale, err := t.isBehind(ctx, c); stale || err != nil {
		return t.head, err
	}
	return commit{sha, c.GetTree().GetSHA()}, nil
}

// lagging makes a 404 temporary, for an object that GitHub has named but does not serve yet.
func lagging(err error) error {
	if statusOf(err) == http.StatusNotFound {
		return &store.TreeError{Fault: store.Temporary, Cause: "GitHub does not show its latest commit yet"}
	}
	return err
}

func (t *Tree) moveTo(head commit) {
	if t.scanned && head != t.head {
		t.pastHeads[t.head.sha] = t.opts.Clock.Now()
	}
	t.head = head
}

// isBehind reports whether c is older than head. GitHub may show such a commit for a
// while, and if it was never our head, it is not in pastHeads.
func (t *Tree) isBehind(ctx context.Context, c *gh.Commit) (bool, error) {
	followsHead := slices.ContainsFunc(c.Parents, func(p *gh.Commit) bool { return p.GetSHA() == t.head.sha })
	if len(t.pastHeads) == 0 || t.head.sha == "" || followsHead {
		return false, nil
	}
	comparison, err := get(ctx, t, func(client *gh.Client) (*gh.CommitsComparison, *gh.Response, error) {
		return client.Repositories.CompareCommits(ctx, t.owner, t.name, t.head.sha, c.GetSHA(), &gh.ListOptions{PerPage: 1})
	})
	if statusOf(err) == http.StatusNotFound { // they share no history
		return false, nil
	}
	behind := comparison.GetStatus() == "behind"
	if behind {
		t.pastHeads[c.GetSHA()] = t.opts.Clock.Now()
	}
	return behind, err
}

func differences(before, after map[string][]store.File) []store.Entry {
	var changed []store.Entry
	for entry, files := range after {
		if !slices.Equal(files, before[entry]) {
			changed = append(changed, store.Entry{Path: entry, Files: files})
		}
	}
	for entry := range before {
		if after[entry] == nil {
			changed = append(changed, store.Entry{Path: entry})
		}
	}
	slices.SortFunc(changed, func(a, b store.Entry) int { return strings.Compare(a.Path, b.Path) })
	return changed
}

// poll returns the default branch's commit, or nothing for an empty repository.
func (t *Tree) poll(ctx context.Context) (string, error) {
	if t.settings.polls++; t.branch != "" && (t.pushed.Swap(false) || t.settings.polls >= pollsPerCheck) {
		if _, err := t.repository(ctx); err != nil {
			return "", err
		}
	}
	if t.branch != "" {
		sha, err := t.pollBranch(ctx)
		if statusOf(err) != http.StatusNotFound {
			return sha, err
		}
	}
	t.branch, t.polled.etag = "", ""
	repo, err := t.repository(ctx)
	if err != nil {
		return "", err
	}
	t.branch = repo.GetDefaultBranch()
	sha, err := t.pollBranch(ctx)
	if statusOf(err) == http.StatusNotFound {
		return "", &store.TreeError{
			Fault: store.Broken,
			Cause: fmt.Sprintf("%s has no branch %q", t.opts.Repo, t.branch),
			Fix:   "choose a default branch in the repository's settings",
		}
	}
	return sha, err
}

func (t *Tree) pollBranch(ctx context.Context) (string, error) {
	ref, etag, err := getJSON[gh.Reference](ctx, t, "/git/ref/heads/"+(&url.URL{Path: t.branch}).EscapedPath(), t.polled.etag)
	switch {
	case statusOf(err) == http.StatusNotModified:
	case statusOf(err) == http.StatusConflict: // the repository is empty
		return "", nil
	case err != nil:
		return "", err
	case ref.GetObject().GetSHA() == "":
		return "", &store.TreeError{Fault: store.Temporary, Cause: "GitHub answered without the branch's commit"}
	default:
		t.polled.etag, t.polled.commit = etag, ref.GetObject().GetSHA()
	}
	return t.polled.commit, nil
}

// Read implements store.Tree.
func (t *Tree) Read(ctx context.Context, file store.File, limit int64) ([]byte, error) {
	if err := file.CheckSize(limit); err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.download(ctx, file)
}

func (t *Tree) download(ctx context.Context, file store.File) ([]byte, error) {
	data, err := get(ctx, t, func(c *gh.Client) ([]byte, *gh.Response, error) {
		req, err := c.NewRequest(http.MethodGet, "repos/"+t.opts.Repo+"/git/blobs/"+url.PathEscape(string(file.Version)), nil)
		if err != nil {
			return nil, nil, err
		}
		req.Header.Set("Accept", "application/vnd.github.raw+json")
		resp, err := c.BareDo(ctx, req)
		if err != nil {
			return nil, resp, err
		}
		defer resp.Body.Close()
		data, err := io.ReadAll(io.LimitReader(resp.Body, file.Size+1))
		return data, resp, err
	})
	switch {
	case statusOf(err) == http.StatusNotFound:
		return nil, &store.TreeError{Fault: store.Conflict, Path: file.Path, Cause: "GitHub no longer has this version"}
	case err == nil && store.VersionOf(data) != file.Version:
		return nil, &store.TreeError{Fault: store.Temporary, Path: file.Path, Cause: "it arrived damaged"}
	}
	return data, err
}
