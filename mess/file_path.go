package mess

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// ThreadFile is one YAML file of a thread, by its name in the thread's directory.
type ThreadFile struct {
	Name string
	Data []byte
}

const partExtension = ".messe-af.yaml"

var (
	safeRef        = regexp.MustCompile(`^[A-Za-z0-9](?:[\w.-]{0,150}[\w-])?$`)
	threadFileName = regexp.MustCompile(`^(?:(\d{3})-)?(.+?)(?i:\.messe-af(?:\.ya?ml)?)$`)
	folders        = []Folder{ReceivedFolder, ExecutingFolder, FinishedFolder, CanceledFolder}
)

// PartName is the name of a thread's nth file, counted from zero.
func PartName(n int, ref Ref) string { return fmt.Sprintf("%03d-%s%s", n, ref, partExtension) }

// IsThreadFile reports whether a name ends as a thread file's does.
func IsThreadFile(name string) bool { return threadFileName.MatchString(name) }

// ArchivedRef returns the ref of the thread that a file in an archive holds, zipped or not, or "".
func ArchivedRef(name string) Ref {
	if named := threadFileName.FindStringSubmatch(strings.TrimSuffix(name, ".zip")); named != nil {
		return Ref(named[2])
	}
	return ""
}

// FirstPart returns the name of the first part, given that of a numbered one.
// Any other name comes back as it is.
func FirstPart(name string) string {
	if named := threadFileName.FindStringSubmatch(name); named != nil && named[1] != "" {
		return "000" + name[len(named[1]):]
	}
	return name
}

// Dir is the thread's directory under the exchange's root, with forward slashes.
func (e Envelope) Dir() string { return fmt.Sprintf("state=%s/%s", e.Status.Folder(), e.Ref) }

// FilePath is what a path under an exchange's root means.
type FilePath struct {
	// Folder is where it lies, which other tools get wrong.
	Folder Folder
	Ref    Ref
	Name   string
	// Part is set for a file to give DecodeThread, and not for an attachment.
	Part bool
}

// ParseFilePath reads a path with forward slashes. It is false for one that is
// no thread's, such as an editor's hidden file or one that leaves the root.
func ParseFilePath(path string) (FilePath, bool) {
	segments := strings.Split(path, "/")
	p := FilePath{
		Folder: Folder(strings.TrimPrefix(strings.ToLower(segments[0]), "state=")),
		Name:   segments[len(segments)-1],
	}
	named := threadFileName.FindStringSubmatch(p.Name)
	switch {
	case len(segments) == 2 && named != nil:
		p.Ref, p.Part = Ref(named[2]), true // In version 1, a thread is one file.
	case len(segments) == 3:
		p.Ref = Ref(segments[1])
		p.Part = named != nil && (named[1] != "" || named[2] == segments[1])
	}
	if !slices.Contains(folders, p.Folder) || !safeRef.MatchString(string(p.Ref)) || !isPlainName(p.Name) {
		return FilePath{}, false
	}
	return p, true
}

// isPlainName reports whether name can only mean a visible file in the directory at hand.
func isPlainName(name string) bool {
	return name != "" && name[0] != '.' && !strings.ContainsAny(name, `/\:`) && !strings.ContainsFunc(name, needsEscape)
}

func sortedParts(parts []ThreadFile) []ThreadFile {
	return slices.SortedStableFunc(slices.Values(parts), func(a, b ThreadFile) int { return cmp.Compare(a.Name, b.Name) })
}
