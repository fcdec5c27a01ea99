package folder

import (
	"context"
	"io/fs"
	"path/filepath"

	"messrelay/store"
)

// Archived implements store.Tree. In a checkout, the archive lies beside the folder.
func (t *Tree) Archived(context.Context) (names []string, _ error) {
	dirs := []string{t.dir}
	if filepath.Base(t.dir) == store.ExchangeDir {
		dirs = append(dirs, filepath.Dir(t.dir))
	}
	for _, dir := range dirs {
		// What cannot be read is not known to be archived, and is written again.
		_ = filepath.WalkDir(filepath.Join(dir, store.ArchiveDir), func(_ string, e fs.DirEntry, err error) error {
			if err == nil && !e.IsDir() {
				names = append(names, e.Name())
			}
			return nil
		})
	}
	return names, nil
}
