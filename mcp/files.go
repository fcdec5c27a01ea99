package mcp

import (
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	wire "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"messrelay/mess"
)

// Sandbox bounds the files that a request may show, since its tool runs without a prompt.
type Sandbox struct {
	// WorkDir is readable beside the client's roots. Nothing in MessDir is.
	WorkDir, MessDir string
}

// rootsKey names the client's roots among a call's inputs.
const rootsKey = "roots"

type inputsKey struct{}

// errNeedsRoots has a call made again, once the client has listed its roots.
var errNeedsRoots = errors.New("the client has not listed its roots")

func withInputs(ctx context.Context, r wire.CallToolRequest) context.Context {
	return context.WithValue(ctx, inputsKey{}, r.Params.InputResponses)
}

// withFiles puts the files that a message's requests name in place of their paths.
func (c *connection) withFiles(ctx context.Context, text string) (string, error) {
	if c.Sandbox == nil {
		return text, nil
	}
	return mess.ReadFiles(text, func(path string) (mess.Value, error) {
		roots, err := rootsOf(ctx)
		if err != nil {
			return mess.Value{}, err
		}
		return c.Sandbox.read(localPath(path), append(roots, c.Sandbox.WorkDir))
	})
}

func rootsOf(ctx context.Context) (folders []string, err error) {
	inputs, _ := ctx.Value(inputsKey{}).(wire.InputResponses)
	client, known := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo)
	if _, asked := inputs[rootsKey]; !asked && known && client.GetClientCapabilities().Roots != nil {
		return nil, errNeedsRoots
	}
	if listed := server.RootsResponse(inputs, rootsKey); listed != nil {
		for _, root := range listed.Roots {
			folders = append(folders, localPath(root.URI))
		}
	}
	return folders, nil
}

// localPath reads a file URI, and leaves any other text as it is.
func localPath(given string) string {
	uri, err := url.Parse(given)
	if err != nil || uri.Scheme != "file" || uri.Host != "" && uri.Host != "localhost" {
		return given
	}
	if onDrive := strings.TrimPrefix(uri.Path, "/"); filepath.IsAbs(onDrive) {
		return filepath.FromSlash(onDrive)
	}
	return filepath.FromSlash(uri.Path)
}

// read takes a relative path from the first of the folders that has it.
func (s Sandbox) read(path string, folders []string) (mess.Value, error) {
	folders = realFolders(folders)
	refuse := func(why string) (mess.Value, error) {
		return mess.Value{}, mess.Refuse(mess.Forbidden, "files: %.200q %s, so nothing was sent", path, why)
	}
	for _, base := range folders {
		target := path
		if !filepath.IsAbs(path) {
			target = filepath.Join(base, path)
		}
		target, err := filepath.EvalSymlinks(target)
		folder, name := innermost(folders, target)
		if err != nil || folder == "" {
			continue
		}
		if slices.ContainsFunc(strings.Split(filepath.ToSlash(name), "/"), func(part string) bool { return part != "." && part[0] == '.' }) {
			return refuse("is hidden, or in a hidden folder")
		}
		if isWithin(target, s.MessDir) {
			return refuse("is among the relay's own data")
		}
		// Opening a pipe would block.
		if info, err := os.Stat(target); err != nil || !info.Mode().IsRegular() {
			return refuse("is not a regular file")
		}
		file, err := os.OpenInRoot(folder, name) // A link that is made meanwhile cannot lead out.
		if err != nil {
			return refuse("cannot be opened")
		}
		defer file.Close()
		return mess.FileEntry(filepath.Base(path), file)
	}
	// Whether it exists elsewhere is not told.
	return refuse("is no file in the client's roots or working folder [" + strings.Join(folders, ", ") + "], or is a link that leads out")
}

// realFolders follows links. It leaves out the top of a disk, where some clients start their servers.
func realFolders(folders []string) (resolved []string) {
	for _, folder := range folders {
		folder, err := filepath.EvalSymlinks(folder)
		if err == nil && filepath.IsAbs(folder) && filepath.Dir(folder) != folder && !slices.Contains(resolved, folder) {
			resolved = append(resolved, folder)
		}
	}
	return resolved
}

// innermost returns the deepest of the folders that holds a path, and the path from there.
func innermost(folders []string, path string) (folder, name string) {
	for _, candidate := range folders {
		if below, err := filepath.Rel(candidate, path); err == nil && filepath.IsLocal(below) && len(candidate) > len(folder) {
			folder, name = candidate, below
		}
	}
	return folder, name
}

// isWithin compares files and not names, which some disks take in any letter case.
func isWithin(path, folder string) bool {
	wanted, err := os.Stat(folder)
	for ; err == nil && filepath.Dir(path) != path; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, wanted) {
			return true
		}
	}
	return false
}
