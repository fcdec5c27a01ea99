package bolt

import (
	"io/fs"
	"os"
	"syscall"
)

// syncData does not wait for the file's time to be written too, as Sync would.
func syncData(file *os.File) error {
	if err := syscall.Fdatasync(int(file.Fd())); err != nil {
		return &fs.PathError{Op: "sync", Path: file.Name(), Err: err}
	}
	return nil
}
