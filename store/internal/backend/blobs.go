package backend

import (
	"crypto/sha256"
	"encoding/hex"
	"io"

	"messrelay/store"
)

// Fits reports whether a new blob that was read from r may be added to a usage.
func Fits(r io.Reader, size int64, usage store.Usage) bool {
	quota, limited := r.(store.QuotaReader)
	return !limited || usage.BlobBytes+size <= quota.Quota
}

// CheckBlob reads a blob to its end, and rewinds it. Checking before the first byte
// is passed on lets every caller refuse cleanly, even one that reads only a part.
func CheckBlob(blob io.ReadSeeker, hash string) (size int64, err error) {
	digest := sha256.New()
	if size, err = io.Copy(digest, blob); err != nil {
		return 0, err
	}
	if hex.EncodeToString(digest.Sum(nil)) != hash {
		return 0, store.ErrBlobDamaged
	}
	_, err = blob.Seek(0, io.SeekStart)
	return size, err
}
