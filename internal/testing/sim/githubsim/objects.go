package githubsim

import (
	"bytes"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	modeFile    = "100644"
	modeProgram = "100755"
	modeLink    = "120000"
	modeDir     = "040000"
	modeModule  = "160000"
)

var typeOfMode = map[string]string{modeFile: "blob", modeProgram: "blob", modeLink: "blob", modeDir: "tree", modeModule: "commit"}

// objects is a git object database. Nothing in it changes or is ever dropped.
type objects struct {
	blobs   map[string][]byte
	trees   map[string]tree
	commits map[string]Commit
}

type tree map[string]item

type item struct{ mode, sha string }

// Commit is a git commit.
type Commit struct {
	SHA, Tree, Message string
	Parents            []string
	At                 time.Time
}

func newObjects() objects {
	return objects{map[string][]byte{}, map[string]tree{}, map[string]Commit{}}
}

func hash(kind string, body []byte) string {
	sum := sha1.Sum(append(fmt.Appendf(nil, "%s %d\x00", kind, len(body)), body...))
	return hex.EncodeToString(sum[:])
}

func (o objects) putBlob(data []byte) string {
	sha := hash("blob", data)
	o.blobs[sha] = data
	return sha
}

// names returns a tree's names in git's order, in which a directory's ends with a slash.
func (t tree) names() []string {
	keys := make([]string, 0, len(t))
	for name, it := range t {
		if it.mode == modeDir {
			name += "/"
		}
		keys = append(keys, name)
	}
	slices.Sort(keys)
	for i, key := range keys {
		keys[i] = strings.TrimSuffix(key, "/")
	}
	return keys
}

func (o objects) putTree(t tree) string {
	var body bytes.Buffer
	for _, name := range t.names() {
		id, _ := hex.DecodeString(t[name].sha) // checked on the way in
		fmt.Fprintf(&body, "%s %s\x00%s", strings.TrimPrefix(t[name].mode, "0"), name, id)
	}
	sha := hash("tree", body.Bytes())
	o.trees[sha] = t
	return sha
}

func (o objects) putCommit(c Commit) Commit {
	body := fmt.Appendf(nil, "tree %s\n", c.Tree)
	for _, parent := range c.Parents {
		body = fmt.Appendf(body, "parent %s\n", parent)
	}
	who := fmt.Sprintf("Ana <ana@example.com> %d +0000", c.At.Unix())
	c.SHA = hash("commit", fmt.Appendf(body, "author %s\ncommitter %s\n\n%s", who, who, c.Message))
	o.commits[c.SHA] = c
	return c
}

var errAbsent = errors.New("GitRPC::BadObjectState")

// edit returns the tree that base becomes. A zero item deletes its path, which
// must exist, and directories that end up empty vanish.
func (o objects) edit(base string, edits map[string]item) (string, error) {
	next := tree{}
	maps.Copy(next, o.trees[base])
	below := map[string]map[string]item{}
	for path, it := range edits {
		name, rest, nested := strings.Cut(path, "/")
		switch {
		case nested:
			if below[name] == nil {
				below[name] = map[string]item{}
			}
			below[name][rest] = it
		case it != item{}:
			next[name] = it
		case next[name] == item{}:
			return "", errAbsent
		default:
			delete(next, name)
		}
	}
	for name, edits := range below {
		sha, err := o.edit(next[name].sha, edits)
		if err != nil {
			return "", err
		}
		if next[name] = (item{modeDir, sha}); len(o.trees[sha]) == 0 {
			delete(next, name)
		}
	}
	return o.putTree(next), nil
}

// find returns what a tree has at a path, or the zero item.
func (o objects) find(root, path string) item {
	it := item{modeDir, root}
	for name := range strings.SplitSeq(path, "/") {
		it = o.trees[it.sha][name]
	}
	return it
}

// walk visits a tree's items, each directory before what is in it.
func (o objects) walk(sha, prefix string, recursive bool, visit func(path string, it item)) {
	t := o.trees[sha]
	for _, name := range t.names() {
		visit(prefix+name, t[name])
		if recursive && t[name].mode == modeDir {
			o.walk(t[name].sha, prefix+name+"/", true, visit)
		}
	}
}

// history returns a commit and all its ancestors.
func (o objects) history(sha string) map[string]bool {
	seen := map[string]bool{}
	for queue := []string{sha}; len(queue) > 0; queue = queue[1:] {
		if !seen[queue[0]] {
			seen[queue[0]] = true
			queue = append(queue, o.commits[queue[0]].Parents...)
		}
	}
	return seen
}
