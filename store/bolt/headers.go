package bolt

import (
	"encoding/binary"
	"hash/fnv"
	"os"

	"go.etcd.io/bbolt"
)

// A bbolt file begins with two header pages, written in turn. Each holds these
// fields and then their checksum.
const headerStart, headerEnd = 16, 72

// evenHeaders makes the last transaction one that changed nothing, so that going
// back by one loses nothing. It must follow each write that no log holds.
func evenHeaders(db *bbolt.DB) error { return db.Update(func(*bbolt.Tx) error { return nil }) }

// hasBothHeaders is for what bbolt does not tell: with one header damaged it
// uses the other, and so may go back by one transaction.
func (s *Store) hasBothHeaders(pageSize int) bool {
	file, err := os.Open(s.path)
	if err != nil {
		return false
	}
	defer file.Close()
	for page := range 2 {
		header := make([]byte, headerEnd+8)
		_, err := file.ReadAt(header, int64(page*pageSize))
		sum := fnv.New64a()
		sum.Write(header[headerStart:headerEnd])
		if err != nil || sum.Sum64() != binary.NativeEndian.Uint64(header[headerEnd:]) {
			return false
		}
	}
	return true
}
