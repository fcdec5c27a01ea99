// Package github is the store.Tree on the default branch of a GitHub repository.
//
// An idle Scan is one conditional request. An Apply without binary files is another
// and three calls, and the Scan that follows it is one.
package github

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/internal/secret"
	"messrelay/store"
)

const (
	defaultAPIURL = "https://api.github.com"
	// callTimeout leaves room for a large blob on a slow line.
	callTimeout = 3 * time.Minute
)

// Options says which repository to serve.
type Options struct {
	// Repo is "owner/name".
	Repo  string
	Token secret.Text
	// APIURL is used as given. Empty means GitHub's own.
	APIURL string
	// WebhookSecret signs pushes. Without one, every delivery is refused.
	WebhookSecret secret.Text
	// AllowPublic lets a public repository be written to.
	AllowPublic bool
	Clock       clockwork.Clock
	Log         *slog.Logger
}

// Tree is a repository of threads, and the http.Handler of its push webhook.
type Tree struct {
	opts        Options
	owner, name string
	base        *url.URL
	transport   *transport
	wake        chan struct{}
	// pushed is set by the webhook: the push may be to a new default branch.
	pushed atomic.Bool

	// mu also sends calls one at a time, as GitHub asks.
	mu       sync.Mutex
	limits   limits
	settings settings
	// branch is empty until it has been asked for, and again once it has vanished or is not the default.
	branch string
	// polled is the last answer about the branch, which may lag behind head.
	polled struct{ etag, commit string }

	scanned bool
	// head is the commit whose entries the caller knows. It is zero in an empty repository.
	head  commit
	known map[string][]store.File
	// pastHeads says when each recent value of head was replaced.
	pastHeads map[string]time.Time

	shelves   store.Shelves
	disturbed []string
	// relist is set while known lacks a day that is no longer shelved.
	relist bool

	listings listings
	// uploaded holds the blobs of a batch that has yet to land.
	uploaded map[store.Version]bool
	// writeRefused says that the token was refused its last write.
	writeRefused bool
}

type commit struct{ sha, tree string }

var (
	_ store.Tree   = (*Tree)(nil)
	_ http.Handler = (*Tree)(nil)

	repoPattern = regexp.MustCompile(`^([\w-]+)/(\.*[\w-][\w.-]*)$`)
)

// New checks the options. It makes no call.
func New(opts Options) (*Tree, error) {
	repo := repoPattern.FindStringSubmatch(opts.Repo)
	if repo == nil {
		return nil, errors.New("the GitHub repository must be given as owner/name")
	}
	if opts.Token.IsZero() {
		return nil, fmt.Errorf("there is no token for %s; %s", opts.Repo, tokenFix)
	}
	base, err := url.Parse(strings.TrimSuffix(cmp.Or(opts.APIURL, defaultAPIURL), "/") + "/")
	if err != nil || base.Host == "" || base.Scheme != "https" && base.Scheme != "http" {
		return nil, fmt.Errorf("the GitHub API address must look like %s", defaultAPIURL)
	}
	if opts.Clock == nil {
		opts.Clock = clockwork.NewRealClock()
	}
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	return &Tree{
		opts: opts, owner: repo[1], name: repo[2], base: base,
		transport: newTransport(opts.Token, base.Path+"repos/"+opts.Repo),
		wake:      make(chan struct{}, 1),
		limits:    limits{clock: opts.Clock},
		known:     map[string][]store.File{},
		pastHeads: map[string]time.Time{},
		listings:  listings{byDir: map[string]listing{}, huge: map[string]bool{}},
		uploaded:  map[store.Version]bool{},
	}, nil
}

// Forget implements store.Tree.
func (t *Tree) Forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.scanned, t.head, t.known, t.pastHeads = false, commit{}, map[string][]store.File{}, map[string]time.Time{}
	t.shelves, t.disturbed = nil, nil
}

// Wake implements store.Tree.
func (t *Tree) Wake() <-chan struct{} { return t.wake }

func (t *Tree) signal() {
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

// Close implements store.Tree.
func (t *Tree) Close() error {
	t.transport.wire.CloseIdleConnections()
	return nil
}
