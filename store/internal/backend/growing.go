package backend

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"unsafe"

	"messrelay/store"
)

// growingLists gives access to the lists of a record that get longer with its
// conversation. Their names are stored, and must not change.
func growingLists(r *store.Record) map[string]list {
	lists := map[string]list{
		"messages":    listAt(&r.Thread.Messages),
		"history":     listAt(&r.Thread.History),
		"attachments": listAt(&r.Thread.Attachments),
		"aliases":     listAt(&r.Aliases),
		"sources":     listAt(&r.Sources),
	}
	for i := range r.Deliveries {
		lists["heard/"+strconv.Itoa(i)] = listAt(&r.Deliveries[i].Heard)
	}
	return lists
}

// list is a slice in a record. Its methods never write to entries that others may share.
type list interface {
	len() int
	// startsLike reports whether its first n entries are those of other.
	startsLike(other list, n int) bool
	dropFirst(n int)
	// prepend puts the first n entries of other before its own.
	prepend(other list, n int)
	appendJSON(data []byte) error
}

type slice[T any] []T

func listAt[T any](entries *[]T) list { return (*slice[T])(entries) }

func (s *slice[T]) len() int { return len(*s) }

func (s *slice[T]) startsLike(other list, n int) bool {
	if len(*s) < n {
		return false
	}
	ours, theirs := (*s)[:n], (*other.(*slice[T]))[:n]
	// Entries that were only copied have the same memory, and so point to the same
	// immutable data. Checking 1,000 messages by reflection takes longer than a commit.
	return bytes.Equal(memoryOf(ours), memoryOf(theirs)) || reflect.DeepEqual(ours, theirs)
}

func memoryOf[T any](entries []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(entries))), len(entries)*int(reflect.TypeFor[T]().Size()))
}

func (s *slice[T]) dropFirst(n int) { *s = (*s)[n:] }

func (s *slice[T]) prepend(other list, n int) { *s = slices.Concat((*other.(*slice[T]))[:n], *s) }

// appendJSON is only for a record that is not shared yet.
func (s *slice[T]) appendJSON(data []byte) error {
	var entries []T
	err := json.Unmarshal(data, &entries)
	*s = append(*s, entries...)
	return err
}
