package github

import (
	"context"
	"net/http"

	gh "github.com/google/go-github/v66/github"

	"messrelay/store"
)

// pollsPerCheck is how many polls go by before the default branch is asked for again.
const pollsPerCheck = 10

// settings is GitHub's last answer about the repository itself.
type settings struct {
	etag string
	repo *gh.Repository
	// polls counts those since that answer.
	polls int
}

// repository asks how the repository is set up, which is free while that is unchanged.
func (t *Tree) repository(ctx context.Context) (*gh.Repository, error) {
	switch repo, etag, err := getJSON[gh.Repository](ctx, t, "", t.settings.etag); {
	case err == nil:
		t.settings.etag, t.settings.repo = etag, repo
	case statusOf(err) != http.StatusNotModified:
		return nil, err
	}
	t.settings.polls = 0
	if t.branch != "" && t.branch != t.settings.repo.GetDefaultBranch() {
		// The new branch may be behind the old one, which is no sign of lag.
		t.branch, t.scanned = "", false
		clear(t.pastHeads)
	}
	return t.settings.repo, nil
}

// checkWritable comes before anything is sent: a public repository serves even
// the objects that no branch leads to.
func (t *Tree) checkWritable(ctx context.Context) error {
	repo, err := t.repository(ctx)
	switch {
	case err != nil:
		return err
	case t.branch == "":
		return errMoved
	}
	return t.info(repo).CheckPrivacy()
}

func (t *Tree) info(repo *gh.Repository) store.TreeInfo {
	return store.TreeInfo{
		Location: t.opts.Repo, Branch: repo.GetDefaultBranch(), Public: !repo.GetPrivate(), AllowPublic: t.opts.AllowPublic,
		CanWrite: repo.GetPermissions()["push"] && !repo.GetArchived() && !t.writeRefused,
	}
}
