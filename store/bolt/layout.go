package bolt

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"messrelay/mess"
	"messrelay/store"
)

// table is a bucket inside a tenant's own.
type table string

// The tables, with what each maps to what.
const (
	records  table = "records"  // ref: the record's head, sealed
	parts    table = "parts"    // ref and number: JSON
	changes  table = "changes"  // Seq: ref
	alarms   table = "alarms"   // WakeAt and ref: nothing
	aliases  table = "aliases"  // alias: ref
	serials  table = "serials"  // day: its highest serial
	arrivals table = "arrivals" // ID: JSON
	state    table = "state"    // key: bytes
	receipts table = "receipts" // a Write's key: its Result, as JSON
	expiries table = "expiries" // KeyExpires and key: nothing
	blobs    table = "blobs"    // hash: nothing
	counters table = "counters" // name: number

	// These map Created and ref to nothing.
	requestRecords     table = "all"
	noteRecords        table = "notes"
	mailRecords        table = "mail"
	promptRecords      table = "prompts"
	stuckRecords       table = "stuck"
	openRecords        table = "open"
	activeRecords      table = "active"
	undeliveredRecords table = "undelivered"
)

var setIndexes = map[store.Set]table{
	store.Open: openRecords, store.Active: activeRecords, store.Undelivered: undeliveredRecords, store.Stuck: stuckRecords,
}

var kindIndexes = map[store.Kind]table{
	store.Request: requestRecords, store.Note: noteRecords, store.Mail: mailRecords, store.Prompt: promptRecords,
}

var (
	lastSeq   = []byte("seq")
	openCount = []byte("open")
	blobBytes = []byte("blob_bytes")
	// nothing is not nil, which is how bbolt says that a key is missing.
	nothing = []byte{}
)

func numberKey[N ~int | ~int64 | ~uint64](n N) []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(n))
}

// partKey sorts a record's parts together, as UTF-8 never has the byte 0xff.
func partKey(ref mess.Ref, number int) []byte {
	return append([]byte(ref+"\xff"), numberKey(number)...)
}

// sealMark is the first byte of a sealed head.
const sealMark = 1

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// seal puts a checksum before a record's head, since bbolt has none on its data.
func seal(data []byte) []byte {
	sealed := append(make([]byte, 0, 5+len(data)), sealMark)
	return append(binary.BigEndian.AppendUint32(sealed, crc32.Checksum(data, castagnoli)), data...)
}

func unseal(sealed []byte) ([]byte, error) {
	if len(sealed) < 5 || binary.BigEndian.Uint32(sealed[1:]) != crc32.Checksum(sealed[5:], castagnoli) {
		return nil, errors.New("it does not match its checksum")
	}
	return sealed[5:], nil
}
