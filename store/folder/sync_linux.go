package folder

import "golang.org/x/sys/unix"

const canSyncAll = true

// syncAll waits until all that has been written to the folder's file system is on the disk.
func (d disk) syncAll() error {
	dir, err := d.Open(wholeFolder)
	if err != nil {
		return err
	}
	defer dir.Close()
	return unix.Syncfs(int(dir.Fd()))
}
