package bolt

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
)

// A frame is the edits of one commit, as the log holds them:
//
//	checksum  4 bytes: the CRC-32C of the store's salt and all that follows
//	number    8 bytes
//	length    8 bytes, of the edits
//	edits     each a tenant, a table, a key and a value
//
// Numbers are big-endian. Each part of an edit is a uvarint, which is one more
// than its length, and then its bytes. Zero stands for a value that removes its key.
type frame struct {
	number uint64
	edits  []*edit
}

const (
	frameHead = 4 + 8 + 8
	// block is what frames are padded to, so that writing one cannot tear another.
	block = 4096
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// salt keeps another store's frames, and text that imitates one, from passing for ours.
type salt []byte

func (s salt) checksum(data []byte) uint32 {
	return crc32.Update(crc32.Checksum(s, castagnoli), castagnoli, data)
}

func padded(size, unit int) int { return (size + unit - 1) / unit * unit }

func (f frame) appendTo(b []byte, s salt) []byte {
	start := len(b)
	b = append(b, make([]byte, frameHead)...)
	for _, e := range f.edits {
		b = appendPart(appendPart(appendPart(b, e.tenant), e.table), e.key)
		if e.value == nil {
			b = append(b, 0)
		} else {
			b = appendPart(b, e.value)
		}
	}
	whole := b[start:]
	binary.BigEndian.PutUint64(whole[4:], f.number)
	binary.BigEndian.PutUint64(whole[12:], uint64(len(whole)-frameHead))
	binary.BigEndian.PutUint32(whole, s.checksum(whole[4:]))
	return append(b, make([]byte, padded(len(whole), block)-len(whole))...)
}

func appendPart[Part ~string | ~[]byte](b []byte, part Part) []byte {
	return append(binary.AppendUvarint(b, uint64(len(part))+1), part...)
}

// findFrames returns every whole frame in a file. Between them may lie the
// remains of older ones, and one that a crash cut short.
func findFrames(data []byte, s salt) (found []frame, err error) {
	for len(data) >= frameHead {
		size, length := 1, binary.BigEndian.Uint64(data[12:])
		if length > 0 && length <= uint64(len(data)-frameHead) && s.checksum(data[4:frameHead+length]) == binary.BigEndian.Uint32(data) {
			size = frameHead + int(length)
			f, err := decodeFrame(binary.BigEndian.Uint64(data[4:]), data[frameHead:size])
			if err != nil {
				return nil, err
			}
			found = append(found, f)
		}
		data = data[min(padded(size, block), len(data)):]
	}
	return found, nil
}

func decodeFrame(number uint64, data []byte) (frame, error) {
	f := frame{number: number}
	for len(data) > 0 {
		var parts [4][]byte
		for i := range parts {
			length, read := binary.Uvarint(data)
			if read <= 0 || length > uint64(len(data)-read)+1 {
				return f, errors.New("an entry is cut off")
			}
			if data = data[read:]; length > 0 {
				parts[i], data = bytes.Clone(data[:length-1]), data[length-1:]
			}
		}
		f.edits = append(f.edits, &edit{place{string(parts[0]), table(parts[1])}, parts[2], parts[3], number})
	}
	return f, nil
}
