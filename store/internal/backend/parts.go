package backend

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"messrelay/store"
)

// A record is stored as a head and numbered parts, so that adding a message to a long
// thread costs what it does in a short one. The head is the record's JSON, written by
// each commit. Once that passes maxHead, the entries of its growing lists move to a new
// part, which is written once. Most records never have a part.
const maxHead = 4 << 10

// Stored is a record, with what its head says of its parts.
type Stored struct {
	store.Record
	Parts Parts `json:"_parts,omitzero"`
}

// Parts sums up a record's parts.
type Parts struct {
	Count int `json:"count"`
	Bytes int `json:"bytes"`
	// Digest is the SHA-256 of the Digest before it and the last part.
	Digest []byte `json:"digest"`
	// Lengths says how many entries of each list they hold.
	Lengths map[string]int `json:"lengths"`
}

// Encoded is what to write for a record.
type Encoded struct {
	Stored
	Head []byte
	// Rewrite says to remove the old parts first, as something in them has changed.
	Rewrite bool
	// Part, unless it is nil, is to be added under the number Parts.Count.
	Part []byte
}

// Encode works out what to write for r to replace old, which is zero for a new record.
func Encode(old Stored, r store.Record) (e Encoded, err error) {
	e.Stored = Stored{r, old.Parts}
	head := r
	head.Deliveries = slices.Clone(r.Deliveries)
	lists, oldLists := growingLists(&head), growingLists(&old.Record)
	for name, length := range old.Parts.Lengths {
		if l := lists[name]; l == nil || !l.startsLike(oldLists[name], length) {
			e.Rewrite, e.Parts = true, Parts{}
			break
		}
	}
	for name, length := range e.Parts.Lengths {
		lists[name].dropFirst(length)
	}
	if e.Head, err = json.Marshal(Stored{head, e.Parts}); err != nil || len(e.Head) <= maxHead {
		return e, err
	}

	part, lengths := map[string]list{}, map[string]int{}
	for name, l := range lists {
		if l.len() > 0 {
			part[name] = l
		}
		if length := e.Parts.Lengths[name] + l.len(); length > 0 {
			lengths[name] = length
		}
	}
	if len(part) == 0 {
		return e, nil
	}
	if e.Part, err = json.Marshal(part); err != nil {
		return e, err
	}
	for _, l := range part {
		l.dropFirst(l.len())
	}
	e.Parts = Parts{Count: e.Parts.Count + 1, Bytes: e.Parts.Bytes + len(e.Part), Digest: chain(e.Parts.Digest, e.Part), Lengths: lengths}
	e.Head, err = json.Marshal(Stored{head, e.Parts})
	return e, err
}

func chain(digest, part []byte) []byte {
	sum := sha256.New()
	sum.Write(digest)
	sum.Write(part)
	return sum.Sum(nil)
}

// ReadParts returns all of a record's parts in order, of which there should be count.
type ReadParts func(count int) ([][]byte, error)

// decode does not call read if another version of the record has the same parts.
func decode(head []byte, other Stored, read ReadParts) (s Stored, err error) {
	if err := json.Unmarshal(head, &s); err != nil {
		return Stored{}, err
	}
	if s.Parts.Count > 0 {
		earlier := other.Record
		if !bytes.Equal(s.Parts.Digest, other.Parts.Digest) {
			if earlier, err = s.decodeParts(read); err != nil {
				return Stored{}, err
			}
		}
		lists, earlierLists := growingLists(&s.Record), growingLists(&earlier)
		for name, length := range s.Parts.Lengths {
			if lists[name] == nil || earlierLists[name] == nil || earlierLists[name].len() < length {
				return Stored{}, errWrongParts
			}
			lists[name].prepend(earlierLists[name], length)
		}
	}
	s.Record = shareable(s.Record)
	return s, nil
}

var errWrongParts = errors.New("its earlier messages do not match their checksum")

// decodeParts returns a record with nothing but what the parts hold.
func (s Stored) decodeParts(read ReadParts) (store.Record, error) {
	r := store.Record{Deliveries: make([]store.Delivery, len(s.Deliveries))}
	parts, err := read(s.Parts.Count)
	if err != nil {
		return r, err
	}
	var digest []byte
	for _, part := range parts {
		digest = chain(digest, part)
	}
	if !bytes.Equal(digest, s.Parts.Digest) {
		return r, errWrongParts
	}
	lists := growingLists(&r)
	for _, part := range parts {
		var entries map[string]json.RawMessage
		if err := json.Unmarshal(part, &entries); err != nil {
			return r, err
		}
		for name, data := range entries {
			if lists[name] == nil {
				return r, fmt.Errorf("it has no list %q", name)
			}
			if err := lists[name].appendJSON(data); err != nil {
				return r, err
			}
		}
	}
	return r, nil
}
