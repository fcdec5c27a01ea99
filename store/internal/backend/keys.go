// Package backend holds the rules that every store backend follows, so that
// they order, check and announce things alike.
package backend

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"strings"
	"time"
)

// NewID makes a store's ID.
func NewID() string { return strings.ToLower(rand.Text()[:5]) }

// NameKey makes a key of any name, though an index takes neither empty nor long ones.
func NameKey(name string) []byte {
	const longest = 200
	if len(name) > longest {
		hash := sha256.Sum256([]byte(name))
		return append([]byte("#"), hash[:]...)
	}
	return []byte("=" + name)
}

// NameOf undoes NameKey, unless the name was long.
func NameOf(key []byte) (name string, ok bool) { return strings.CutPrefix(string(key), "=") }

const (
	timeLength = 8 + 4
	signBit    = 1 << 63
)

// TimeKey sorts by a time of any year, and then by a name.
func TimeKey[Name ~string | ~[]byte](t time.Time, name Name) []byte {
	key := make([]byte, 0, timeLength+len(name))
	key = binary.BigEndian.AppendUint64(key, uint64(t.Unix())^signBit)
	key = binary.BigEndian.AppendUint32(key, uint32(t.Nanosecond()))
	return append(key, name...)
}

// SplitTimeKey undoes TimeKey.
func SplitTimeKey(key []byte) (t time.Time, name []byte) {
	seconds, nanoseconds := binary.BigEndian.Uint64(key)^signBit, binary.BigEndian.Uint32(key[8:])
	return time.Unix(int64(seconds), int64(nanoseconds)).UTC(), key[timeLength:]
}
