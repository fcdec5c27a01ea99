package bolt

import (
	"encoding/binary"
	"hash/fnv"
	"io"
	"math"
	"os"

	"go.etcd.io/bbolt"
)

// A bbolt file begins with two header pages, written in turn. Each holds these
// fields and then their checksum.
const headerStart, headerEnd = 16, 72

// evenHeaders makes the last transaction one that changed nothing, so that going
// back by one loses nothing.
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

// Where a header has the number of the page that lists the free ones, and where
// that page has their count and their numbers.
const freeListAt, freeCountAt, freeNumbersAt = 48, 10, 16

// unusedPages returns, in a writing transaction, the pages that are free or past the
// last one in use. bbolt itself only tells by reading every page.
func unusedPages(tx *bbolt.Tx, file *os.File) (pages []int, err error) {
	size := int64(tx.DB().Info().PageSize)
	read := func(offset int64, into any) {
		if err == nil {
			err = binary.Read(io.NewSectionReader(file, offset, tx.Size()), binary.NativeEndian, into)
		}
	}
	var list, count int64
	var shortCount uint16
	read(int64((tx.ID()-1)%2)*size+freeListAt, &list)
	read(list*size+freeCountAt, &shortCount)
	start := list*size + freeNumbersAt
	if count = int64(shortCount); shortCount == math.MaxUint16 {
		read(start, &count)
		start += 8
	}
	free := make([]int64, count)
	read(start, free)
	if err != nil {
		return nil, err
	}
	for _, id := range free {
		pages = append(pages, int(id))
	}
	// A write that failed may have left its pages there.
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	for id := tx.Size() / size; id < info.Size()/size; id++ {
		pages = append(pages, int(id))
	}
	return pages, nil
}
