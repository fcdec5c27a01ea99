package store

import (
	"bytes"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"messrelay/mess"
)

// Tree is a set of files that other tools and people also change: a folder on
// disk, or a branch on GitHub. treetest holds both to this contract.
//
// Paths use slashes and are the same in every tree. Files are grouped in
// entries, each a lone file or a directory with all that is below it:
//
//	exchange/state=STATE/NAME
//	exchange/STATE/NAME (as older tools left it)
//	capabilities/NAME
//	executors/NAME
//
// Anything else is invisible: other paths, links, empty directories, names that
// start with a dot, and editors' backups (NAME~, #NAME#).
//
// A Tree serves one mirror and remembers what that mirror knows: all that Scan
// has returned, as changed by each Apply that succeeded. Its methods are safe
// for concurrent use. They never sleep or wait out a failure; see FaultOf.
type Tree interface {
	// Scan returns the entries that differ from what the caller knows, sorted by
	// path: all of them at first, and then none, cheaply, until someone else
	// changes something. The caller's own writes are not reported back. Each change
	// is returned once, so keep an entry until it has been dealt with. A Scan that
	// fails consumes nothing.
	Scan(ctx context.Context) ([]Entry, error)
	// Read returns the bytes of a file, at exactly that version. It fails with
	// TooLarge above limit bytes, and with Conflict if the version is gone.
	Read(ctx context.Context, file File, limit int64) ([]byte, error)
	// Apply makes a batch of changes on top of what the caller knows, so Scan must
	// have succeeded once before. It never overwrites a change that the caller has
	// not seen, but fails with Conflict: Scan (which may return nothing), merge,
	// and apply a new batch. A batch that changes nothing costs nothing.
	//
	// On GitHub a batch is one commit. On disk it is checked as a whole, and then
	// each of its steps is atomic. After any error, Scan before the next Apply: it
	// reports whatever did land as if someone else had written it.
	Apply(ctx context.Context, batch Batch) error
	// Archived lists the names of the files in ArchiveDir, at any depth, as of the last Scan or later.
	Archived(ctx context.Context) ([]string, error)
	// Checksums returns one for each day whose ended threads can be shelved as the caller
	// knows them. It means the same in every run.
	Checksums(ctx context.Context) (Shelves, error)
	// Shelve says which days are shelved from now on. Scan leaves their entries out, and a batch
	// must not touch them. The next Scan returns all the entries of a day that no longer is.
	Shelve(Shelves)
	// Disturbed lists the shelved days whose files were found to have changed. Wake announces them.
	Disturbed() []string
	// Forget makes the Tree as new, for another mirror.
	Forget()
	// Wake receives when a Scan is worth making. It is never closed. GitHub signals
	// only through its webhook, so the caller must poll as well. A folder learns of
	// an edit a moment after it is made, and Scan may miss it until Wake says so.
	Wake() <-chan struct{}
	// Describe asks afresh how the tree is set up. It changes nothing.
	Describe(ctx context.Context) (TreeInfo, error)
	Close() error
}

// The top directories of a Tree.
const (
	ExchangeDir     = "exchange"
	CapabilitiesDir = "capabilities"
	ExecutorsDir    = "executors"
	// ArchiveDir, beside or in ExchangeDir, is where the MESS tools put old threads away.
	ArchiveDir = "archive"
	// StatePrefix starts the name of each directory in ExchangeDir.
	StatePrefix = "state="
)

// Entry is a thread's directory or a lone file, as it now stands. One that was
// moved shows as two: gone from one path and new at another.
type Entry struct {
	Path string
	// Files holds all of its files by path, changed or not, and none if it is
	// gone. A lone file has the Path of its entry. Do not change the slice.
	Files []File
}

// File is one version of a file.
type File struct {
	// Path is the whole path in the tree.
	Path    string
	Version Version
	Size    int64
}

// Compare orders files by path.
func (f File) Compare(other File) int { return strings.Compare(f.Path, other.Path) }

// Version is the git blob ID of a file's bytes, in every tree. It is empty for
// a file on disk that cannot be read, and Read then says why.
type Version string

// VersionOf returns the Version of a file that holds data.
func VersionOf(data []byte) Version {
	version, _ := ReadVersion(bytes.NewReader(data), int64(len(data)))
	return version
}

// ReadVersion returns the Version of a file of size bytes without holding it in memory.
func ReadVersion(r io.Reader, size int64) (Version, error) {
	h := sha1.New()
	fmt.Fprintf(h, "blob %d\x00", size)
	if _, err := io.Copy(h, io.LimitReader(r, size)); err != nil {
		return "", err
	}
	return Version(hex.EncodeToString(h.Sum(nil))), nil
}

// Batch is what one Apply changes: first the moves, then the writes, then the
// deletes. Writes and deletes therefore name paths as they are after the moves.
type Batch struct {
	// Message is the commit message.
	Message string
	Moves   []Move
	Writes  []FileWrite
	// Deletes names files. One that is not there is passed over.
	Deletes []string
}

// Move renames a whole entry. From must exist and To must not, or the batch is Invalid.
type Move struct{ From, To string }

// FileWrite creates or replaces a file, and makes the directories above it.
type FileWrite struct {
	Path string
	Data []byte
}

// Outcome is for implementers of Tree. Given the files of each entry, it returns
// those of every entry that the batch touches, as they will be afterwards.
func (b Batch) Outcome(known map[string][]File) (map[string][]File, error) {
	after := map[string][]File{}
	touch := func(path string) (string, error) {
		entry, ok := EntryOf(path)
		if !ok {
			return "", &TreeError{Fault: Invalid, Path: path, Cause: "this name is not allowed"}
		}
		if _, touched := after[entry]; !touched {
			after[entry] = slices.Clone(known[entry])
		}
		return entry, nil
	}
	for _, m := range b.Moves {
		from, fromErr := touch(m.From)
		to, toErr := touch(m.To)
		if err := errors.Join(fromErr, toErr); err != nil {
			return nil, err
		}
		if from != m.From || to != m.To || len(after[from]) == 0 || len(after[to]) > 0 {
			return nil, &TreeError{Fault: Invalid, Path: m.From, Cause: fmt.Sprintf("cannot move to %q: only a whole entry moves, to a free name", m.To)}
		}
		after[to], after[from] = after[from], nil
		for i, f := range after[to] {
			after[to][i].Path = to + strings.TrimPrefix(f.Path, from)
		}
	}
	without := func(files []File, path string) []File {
		return slices.DeleteFunc(files, func(f File) bool { return f.Path == path })
	}
	for _, w := range b.Writes {
		entry, err := touch(w.Path)
		if err != nil {
			return nil, err
		}
		for _, f := range after[entry] {
			if strings.HasPrefix(f.Path, w.Path+"/") || strings.HasPrefix(w.Path, f.Path+"/") {
				return nil, &TreeError{Fault: Invalid, Path: w.Path, Cause: fmt.Sprintf("%q is in the way", f.Path)}
			}
		}
		after[entry] = append(without(after[entry], w.Path), File{w.Path, VersionOf(w.Data), int64(len(w.Data))})
	}
	for _, path := range b.Deletes {
		entry, err := touch(path)
		if err != nil {
			return nil, err
		}
		after[entry] = without(after[entry], path)
	}
	for _, files := range after {
		slices.SortFunc(files, File.Compare)
	}
	return after, nil
}

// TreeInfo is what doctor says about a Tree.
type TreeInfo struct {
	// Location is the folder, or "owner/name".
	Location string
	CanWrite bool

	// Branch is the default branch. It and the rest are for GitHub alone.
	Branch string
	Public bool
	// AllowPublic says that the config asks for writes even so.
	AllowPublic bool
	Protected   bool
	// Notifier is the path of a workflow that announces new requests too, if any.
	Notifier string
}

// CheckPrivacy refuses a public repository, unless the config asks for one.
func (i TreeInfo) CheckPrivacy() error {
	if !i.Public || i.AllowPublic {
		return nil
	}
	return &TreeError{
		Fault: Broken,
		Cause: i.Location + " is public, so nothing is written there",
		Fix:   "make it private under Settings, General, or to publish every request and photo, set MESS_GITHUB_ALLOW_PUBLIC=true or github.allow_public",
	}
}

// EntryOf returns the path of the entry that holds path, or is it. It reports
// false for a path that no Tree shows or writes.
func EntryOf(path string) (entry string, ok bool) {
	if !fs.ValidPath(path) || strings.ContainsAny(path, "\\\x00") {
		return "", false
	}
	parts := strings.Split(path, "/")
	for _, name := range parts {
		if name[0] == '.' || name[0] == '#' || strings.HasSuffix(name, "~") {
			return "", false
		}
	}
	switch {
	case len(parts) >= 3 && parts[0] == ExchangeDir && IsStateDir(parts[1]):
		return strings.Join(parts[:3], "/"), true
	case len(parts) >= 2 && (parts[0] == CapabilitiesDir || parts[0] == ExecutorsDir):
		return strings.Join(parts[:2], "/"), true
	}
	return "", false
}

// IsStateDir reports whether a directory of that name in ExchangeDir holds threads.
func IsStateDir(name string) bool {
	older := []mess.Folder{mess.ReceivedFolder, mess.ExecutingFolder, mess.FinishedFolder, mess.CanceledFolder}
	return strings.HasPrefix(name, StatePrefix) || slices.Contains(older, mess.Folder(name))
}

// Fault says what the caller of a Tree should do about an error.
type Fault string

// The faults.
const (
	// Temporary may pass: try again, with backoff.
	Temporary Fault = "temporary"
	// Conflict means that the tree has moved: Scan, merge and try again. GitHub
	// can show an old head for a while, so back off if it repeats.
	Conflict Fault = "conflict"
	// RateLimited passes after TreeError.Wait. Calls before then fail at no cost.
	RateLimited Fault = "rate limited"
	// Broken lasts until a person applies TreeError.Fix: a refused token, a
	// protected branch, no such repository. Show it, and try again now and then.
	Broken Fault = "broken"
	// TooLarge is a file above the limit of Read, or above what the tree takes.
	TooLarge Fault = "too large"
	// Invalid is a batch that can never be applied. TreeError.Path is the culprit, if the tree can tell.
	Invalid Fault = "invalid"
)

// TreeError is a Tree's failure. It holds no secret.
type TreeError struct {
	Fault Fault
	// Path is set when one file or entry is to blame, and the others could go on.
	Path string
	// Cause and Fix are for people. Fix may be empty.
	Cause, Fix string
	Wait       time.Duration
}

func (e *TreeError) Error() string {
	text := e.Cause
	if e.Path != "" {
		text = fmt.Sprintf("%q: %s", e.Path, text)
	}
	if e.Fix != "" {
		text += "; " + e.Fix
	}
	return text
}

// FaultOf classifies an error from a Tree. It is empty for nil, and Temporary
// for anything but a TreeError, such as the end of a context.
func FaultOf(err error) Fault {
	if err == nil {
		return ""
	}
	if e, ok := errors.AsType[*TreeError](err); ok {
		return e.Fault
	}
	return Temporary
}

// CheckSize is for implementers of Tree: it refuses a file above a limit.
func (f File) CheckSize(limit int64) error {
	if f.Size <= limit {
		return nil
	}
	return &TreeError{Fault: TooLarge, Path: f.Path, Cause: fmt.Sprintf("it has %d bytes, and the limit is %d", f.Size, limit)}
}
