package hosts

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/moby/sys/atomicwriter"

	"messrelay/config"
	"messrelay/mess"
)

// state is the folder in which the hooks and MCP servers of one MESS_DIR leave word for each
// other. A file's name starts with its kind:
//
//	allowed-  a card has allowed a tool call that has yet to run
//	process-  which conversation a host's process is in
//	shown-    what a conversation has seen
//	waiting-  a hook waits for as long as this exists
//	wake-     one try to start a turn, and how it went
type state string

func stateOf(client config.Client) state {
	return state(filepath.Join(config.RelayDir(client.Dir), "hosts"))
}

// path hashes what names a file, which comes from outside.
func (s state) path(kind string, names ...string) string {
	return filepath.Join(string(s), fmt.Sprintf("%s-%.16x", kind, sha256.Sum256(fmt.Appendf(nil, "%q", names))))
}

func (s state) write(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return err
	}
	return atomicwriter.WriteFile(path, data, 0o600)
}

// create fails if the file exists.
func (s state) create(path string) error {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

// load gives the zero value for a file that is missing or damaged.
func load[T any](path string) (value T) {
	if data, err := os.ReadFile(path); err == nil {
		_ = json.Unmarshal(data, &value)
	}
	return value
}

// withPrefix lists the files whose paths have a prefix.
func (s state) withPrefix(prefix string) (paths []string) {
	entries, _ := os.ReadDir(string(s)) // Without the folder there are none.
	for _, entry := range entries {
		if path := filepath.Join(string(s), entry.Name()); strings.HasPrefix(path, prefix) {
			paths = append(paths, path)
		}
	}
	return paths
}

// sweep removes the files of conversations that ended long ago.
func (s state) sweep() {
	for _, path := range s.withPrefix("") {
		if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > 14*24*time.Hour {
			_ = os.Remove(path) // The next sweep tries again.
		}
	}
}

// process is a host's, which is the parent of both its hooks and its MCP server.
type process struct{ Host, Conversation string }

func (s state) processFile(pid int) string { return s.path("process", strconv.Itoa(pid)) }

// shown is what the MCP server tells a conversation's hooks.
type shown struct {
	// Connection is the server's, which owns its requests and the name that it has registered.
	Connection string
	Revisions  map[mess.Ref]int
}

func (s state) shownFile(conversation string) string { return s.path("shown", conversation) }
