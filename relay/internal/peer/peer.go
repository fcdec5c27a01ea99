// Package peer has the questions that a replica on standby puts to the one that does the work.
package peer

import (
	"context"
	"encoding/json"
	"hash/crc32"
	"net/http"
	"strconv"

	"messrelay/mess"
	"messrelay/store"
)

// groups is how many leases the tenants fall under. Replicas must agree on it.
const groups = 64

// TenantLease names the lease under which one replica does a tenant's work, and that of its group.
func TenantLease[Name ~string](name Name) string {
	return "tenants/" + strconv.Itoa(int(crc32.ChecksumIEEE([]byte(name))%groups))
}

// ConnectionLease names that under which one receives a connection's events.
func ConnectionLease(name string) string { return "connection/" + name }

// Question is what a replica on standby needs of the one that does the work. One
// of its fields is set.
type Question struct {
	Task   *Task   `json:"task,omitempty"`
	Hook   *Hook   `json:"hook,omitempty"`
	Rescan *Rescan `json:"rescan,omitempty"`
	Flush  *Flush  `json:"flush,omitempty"`
}

// Task is something to do for a chat event, at one of a tenant's destinations.
type Task struct {
	Tenant      store.Tenant    `json:"tenant"`
	Destination string          `json:"destination"`
	Name        string          `json:"name"`
	In          json.RawMessage `json:"in"`
}

// Result is what came of a Task. It is zero if the task was not run.
type Result struct {
	Out   json.RawMessage `json:"out,omitempty"`
	Error string          `json:"error,omitempty"`
}

// Hook is a platform's signed request.
type Hook struct {
	Connection string      `json:"connection"`
	Header     http.Header `json:"header"`
	Body       []byte      `json:"body"`
}

// Rescan asks for the day's next serial among a mirror's files.
type Rescan struct {
	Tenant store.Tenant `json:"tenant"`
	Day    string       `json:"day"`
}

// Flush asks for a mirror to write records.
type Flush struct {
	Tenant store.Tenant           `json:"tenant"`
	Seqs   map[mess.Ref]store.Seq `json:"seqs"`
}

// Reply is zero if the question could not be answered.
type Reply struct {
	Task       Result   `json:"task,omitzero"`
	Hook       Response `json:"hook,omitzero"`
	NextSerial int      `json:"next_serial,omitempty"`
	Flushed    bool     `json:"flushed,omitempty"`
}

// Ask puts a question to the replica that has a lease.
func Ask(ctx context.Context, cluster store.Cluster, lease string, q Question) (r Reply) {
	data, _ := json.Marshal(q) // Plain structs always encode.
	if data, err := cluster.Ask(ctx, lease, data); err == nil {
		_ = json.Unmarshal(data, &r) // What cannot be read is no answer.
	}
	return r
}

// Response is an http.ResponseWriter that keeps what it is given.
type Response struct {
	Status  int         `json:"status"`
	Headers http.Header `json:"headers"`
	Body    []byte      `json:"body"`
}

// Record returns what a handler answers.
func Record(handler http.Handler, req *http.Request) Response {
	r := Response{Status: http.StatusOK, Headers: http.Header{}}
	handler.ServeHTTP(&r, req)
	return r
}

// Header implements http.ResponseWriter.
func (r *Response) Header() http.Header { return r.Headers }

// WriteHeader implements http.ResponseWriter.
func (r *Response) WriteHeader(status int) { r.Status = status }

func (r *Response) Write(p []byte) (int, error) {
	r.Body = append(r.Body, p...)
	return len(p), nil
}
