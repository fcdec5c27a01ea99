//go:build !linux

package folder

import "errors"

const canSyncAll = false

func (disk) syncAll() error { return errors.ErrUnsupported }
