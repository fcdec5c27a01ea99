package bolt

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"go.etcd.io/bbolt"
)

// Format 2 put each commit in a write-ahead log of two files, and copied it to
// relay.db later. Its tables are valid in format 3, so all that there is to migrate
// is what a crash left in that log.
var logFiles = []string{"relay.wal-a", "relay.wal-b"}

// logGrowth is the step in which a log file grew past its first frame. A file of
// another length was cut, or else the crash came while it grew; the two look alike.
const logGrowth = 256 << 10

// logWaiver is the file by which a person accepts a log that has lost writes.
const logWaiver = "relay.wal-lost"

// What format 2 kept about its log, in metaBucket.
var (
	saltKey = []byte("salt")
	// copiedKey has the number of the last frame that relay.db holds.
	copiedKey = []byte("copied")
	// loggingKey is there while the log may hold writes that relay.db lacks.
	loggingKey = []byte("logging")
)

// migrate makes a store of format 2 one of format 3, whole or not at all.
func (s *Store) migrate(file *bbolt.Tx) error {
	header, tx := file.Bucket(metaBucket), s.newTxn(file)
	frames, err := readLog(filepath.Dir(s.path), header)
	if err != nil {
		return err
	}
	for _, f := range frames {
		if err := f.apply(tx); err != nil {
			return err
		}
	}
	return errors.Join(header.Delete(saltKey), header.Delete(copiedKey), header.Delete(loggingKey), writeMeta(file, s.id))
}

// removeLog is called at each start, as a crash may have followed the migration.
func removeLog(dir string) (err error) {
	for _, name := range append(logFiles, logWaiver) {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
	}
	return err
}

// readLog returns the frames that relay.db lacks, in order. It refuses a log that
// may have lost a write, unless the waiver is there.
func readLog(dir string, header *bbolt.Bucket) (frames []frame, _ error) {
	inUse, size := header.Get(loggingKey) != nil, 0
	lost := func(path, cause string) error {
		waiver := filepath.Join(dir, logWaiver)
		if _, err := os.Stat(waiver); err == nil {
			return nil
		}
		return fmt.Errorf("%s is %w (%s), and the last writes before a crash may be in it alone; put it back as it was, "+
			"or make an empty file %s to start without those that cannot be read", path, ErrDamaged, cause, waiver)
	}
	for _, name := range logFiles {
		path := filepath.Join(dir, name)
		data, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("cannot read the store's last writes: %w; give this user access to that file", err)
		}
		found := findFrames(data, header.Get(saltKey))
		var loss error
		switch {
		case !inUse:
		case len(found) == 0: // Each file begins with a frame that has no write.
			loss = lost(path, "it is missing or wiped")
		case len(data) != frameAlign && len(data)%logGrowth != 0:
			loss = lost(path, "it is cut short")
		}
		if loss != nil {
			return nil, loss
		}
		frames, size = append(frames, found...), size+len(data)
	}
	either := filepath.Join(dir, logFiles[0]) + " or " + logFiles[1]
	// The log was begun for a write, so one of its files has grown.
	if inUse && size == len(logFiles)*frameAlign {
		return nil, lost(either, "it is cut short")
	}
	var copied uint64
	if number := header.Get(copiedKey); number != nil {
		copied = binary.BigEndian.Uint64(number)
	}
	frames = slices.DeleteFunc(frames, func(f frame) bool { return f.number <= copied })
	slices.SortFunc(frames, func(a, b frame) int { return cmp.Compare(a.number, b.number) })
	for i, f := range frames {
		if f.number != copied+1+uint64(i) {
			return frames[:i], lost(either, "a write is missing between others")
		}
	}
	return frames, nil
}

// A frame is one commit in the log. It starts at a multiple of frameAlign:
//
//	checksum  4 bytes: the CRC-32C of the store's salt and all that follows
//	number    8 bytes, big-endian
//	length    8 bytes, of the edits
//	edits     each a tenant, a table, a key and a value
//
// Each of those four is a uvarint, which is one more than its length, and then its
// bytes. Zero stands for a value that removes its key.
type frame struct {
	number uint64
	edits  []byte
}

const frameHead, frameAlign = 4 + 8 + 8, 4096

// findFrames returns every whole frame in a file. Between them may lie the remains
// of older ones, and one that a crash cut short.
func findFrames(data, salt []byte) (found []frame) {
	salted := crc32.Checksum(salt, castagnoli)
	for len(data) >= frameHead {
		size, length := 1, binary.BigEndian.Uint64(data[12:])
		if length > 0 && length <= uint64(len(data)-frameHead) && crc32.Update(salted, castagnoli, data[4:frameHead+length]) == binary.BigEndian.Uint32(data) {
			size = frameHead + int(length)
			found = append(found, frame{binary.BigEndian.Uint64(data[4:]), data[frameHead:size]})
		}
		data = data[min((size+frameAlign-1)/frameAlign*frameAlign, len(data)):]
	}
	return found
}

// apply trusts the lengths in a frame, as it has matched its checksum.
func (f frame) apply(tx *txn) error {
	for data := f.edits; len(data) > 0; {
		var fields [4][]byte
		for i := range fields {
			length, read := binary.Uvarint(data)
			if data = data[read:]; length > 0 {
				fields[i], data = data[:length-1], data[length-1:]
			}
		}
		if err := tx.write(place{string(fields[0]), table(fields[1])}, fields[2], fields[3]); err != nil {
			return err
		}
	}
	return nil
}
