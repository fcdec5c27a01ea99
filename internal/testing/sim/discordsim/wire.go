package discordsim

import (
	"cmp"
	"encoding/json"
	"strconv"
	"sync/atomic"
	"time"
)

// object is a payload that the server only ever writes.
type object = map[string]any

// optional tells a field that was left out from one that was null or empty.
type optional[T any] struct {
	set   bool
	value T
}

func (o *optional[T]) UnmarshalJSON(data []byte) error {
	o.set = true
	return json.Unmarshal(data, &o.value)
}

func (o optional[T]) or(old T) T {
	if o.set {
		return o.value
	}
	return old
}

const snowflakeEpoch = 1420070400000 // the first millisecond of 2015

// servers counts those that were made. As in Discord, ten bits of an ID say which made it.
var servers atomic.Uint64

func nextWorker() uint64 { return (servers.Add(1)%1023 + 1) << 12 }

func (s *Server) newID() string {
	millis := uint64(max(s.clock.Now().UnixMilli()-snowflakeEpoch, 0))
	s.lastID = max(s.lastID+1, millis<<22|s.worker)
	return strconv.FormatUint(s.lastID, 10)
}

func isSnowflake(id string) bool {
	_, err := strconv.ParseUint(id, 10, 63)
	return err == nil
}

func compareIDs(a, b string) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

// timestamp is written as Discord writes times; the zero value is null.
type timestamp time.Time

func (t timestamp) MarshalJSON() ([]byte, error) {
	if time.Time(t).IsZero() {
		return []byte("null"), nil
	}
	return json.Marshal(time.Time(t).UTC().Format("2006-01-02T15:04:05.000000-07:00"))
}

func createdAt(id string) timestamp {
	n, _ := strconv.ParseInt(id, 10, 64) // only called with IDs from newID
	return timestamp(time.UnixMilli(n>>22 + snowflakeEpoch))
}

// list makes a nil slice appear as [] and not as null.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

func nullable(id string) *string {
	if id == "" {
		return nil
	}
	return &id
}

// merged encodes a struct with more fields than it has.
func merged(fields any, more object) json.RawMessage {
	data := encode(fields)
	if len(more) == 0 {
		return data
	}
	return append(append(data[:len(data)-1], ','), encode(more)[1:]...)
}

func encode(payload any) json.RawMessage {
	data, err := json.Marshal(payload)
	if err != nil {
		panic(err) // the server's own types always encode
	}
	return data
}
