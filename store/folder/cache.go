package folder

import (
	"bytes"
	"encoding/gob"
	"errors"
	"io/fs"
	"os"

	"github.com/moby/sys/atomicwriter"

	"messrelay/store"
)

// cachedHash is how a file looked when it was last hashed.
type cachedHash struct {
	Size, Modified int64
	Version        store.Version
}

// loadCache reads the cached hashes, by path. One that is missing or damaged only costs time.
func (t *Tree) loadCache() map[string]cachedHash {
	var files map[string]cachedHash
	data, err := os.ReadFile(t.cacheFile)
	if err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&files) != nil {
		return nil
	}
	return files
}

// cachedVersion is empty unless the last run saw a file just as it looks now.
func (t *Tree) cachedVersion(s foundFile) store.Version {
	if r := t.cached[s.path]; s.stamp.stable && r.Size == s.stamp.size && r.Modified == s.stamp.modified {
		return r.Version
	}
	return ""
}

// saveCache writes the cache, if a file has been hashed since it last did.
func (t *Tree) saveCache() {
	if t.cacheFile == "" || !t.scanned || !t.hashed {
		return
	}
	files := make(map[string]cachedHash, len(t.known))
	for entry, stamps := range t.stamps {
		for i, s := range stamps {
			if known := t.known[entry]; s.stable && len(known) == len(stamps) {
				files[known[i].Path] = cachedHash{s.size, s.modified, known[i].Version}
			}
		}
	}
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(files)
	if err == nil {
		err = atomicwriter.WriteFile(t.cacheFile, data.Bytes(), fileMode)
	}
	if t.hashed = false; err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.log.Warn("the next start will read every thread file again", "error", err)
	}
}
