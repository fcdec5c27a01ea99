package config

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// beingWritten asks for a read lease, which Linux refuses while any process has the
// file open for writing. Closing the file gives the lease back.
func beingWritten(path string) bool {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	// Network drives may refuse every lease in the same way.
	var system unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &system) != nil || isRemote(uint32(system.Type)) {
		return false
	}
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN)
}

func isRemote(system uint32) bool {
	return system == unix.NFS_SUPER_MAGIC || system == unix.CIFS_SUPER_MAGIC || system == unix.SMB2_SUPER_MAGIC
}
