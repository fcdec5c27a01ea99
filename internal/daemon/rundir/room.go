package rundir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
)

// leastRoom is about what a few commits need.
const leastRoom = 128 << 10

// CheckRoom writes a file, since quotas and read-only mounts do not show in a
// disk's free space.
func (d Dir) CheckRoom() error {
	file, err := os.CreateTemp(string(d), ".room-*")
	if err == nil {
		defer os.Remove(file.Name())
		_, err = io.CopyN(file, rand.Reader, leastRoom)
		err = errors.Join(err, file.Close())
	}
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return CannotWrite(pathErr.Err)
	}
	return err
}

// CannotWrite is the error for a disk that takes no more. It names no path, so
// anyone may be told.
func CannotWrite(cause error) error {
	return fmt.Errorf("the store's disk is full or cannot be written to (%w), so nothing can be asked or answered: make room there", cause)
}
