//go:build linux

package soak

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	exchange = "/api/v1/exchanges/default"
	messages = exchange + "/messages"
)

var httpLimits = []limit{
	{"a body that is announced", false, func(t *trial) {
		t.refuses("16 MiB", func() error { return answerTo(t.begin(messages, "Content-Length: 1000000000")) })
	}},
	{"a body without end", true, func(t *trial) { t.refuses("16 MiB", t.sendWithoutEnd) }},
	{"values in a JSON body", true, func(t *trial) {
		body := `{"files":[{}` + strings.Repeat(",{}", 5<<20) + "]}"
		for _, path := range []string{exchange + "/threads/last/actions", exchange + "/requests", exchange + "/import", "/mcp"} {
			t.refuses("values", func() error { return t.postJSON(path, body) })
		}
	}},
	{"headers", false, func(t *trial) {
		t.refuses("431", func() error { return answerTo(t.begin(messages, "Padding: "+strings.Repeat("a", 100_000))) })
	}},
	{"40 bodies without end", true, func(t *trial) { t.crowd(40, "16 MiB", t.sendWithoutEnd) }},
	{"20 with too many values", true, func(t *trial) {
		text := crowdedYAML(nearMiB)
		t.crowd(20, "20000 values", func() error { return t.send(text) })
	}},
	{"200 smaller with too many values", true, func(t *trial) {
		text := crowdedYAML(60_000)
		t.crowd(200, "20000 values", func() error { return t.send(text) })
	}},
	{"20 of the largest messages", true, func(t *trial) {
		// Refused last of all, after everything has been read and parsed.
		text := "{re: none, response: [{file: " + dataURI(make([]byte, 11<<20)) + "}]}"
		t.crowd(20, "not found", func() error { return t.send(text) })
	}},
	{"4 of the largest images", true, func(t *trial) {
		call := toolCall("mess_fetch", fmt.Sprintf(`"uri":%q`, t.answerWith(largestImage.encode())))
		var sessions atomic.Int64
		// The daemon takes up a session that it does not remember.
		t.crowd(4, "image/jpeg", func() error {
			return t.postJSON("/mcp", call, fmt.Sprintf("Mcp-Session-Id: mcp-session-00000000-0000-0000-0000-%012d", sessions.Add(1)))
		})
	}},
	{"1000 clients that stall", true, func(t *trial) {
		most := make([]byte, 15<<20)
		var stalled sync.WaitGroup
		for n := range 1000 {
			var conn net.Conn
			switch {
			case n < 50:
				conn = t.begin(messages, "Content-Length: 16000000")
				go func() { _, _ = conn.Write(most) }()
			case n%2 == 0:
				conn = t.begin(messages, "Content-Length: 100")
			default:
				conn = t.dial()
				fmt.Fprintf(conn, "GET /health HTTP/1.1\r\nPadding: %s", strings.Repeat("a", 60_000))
			}
			stalled.Go(func() {
				if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
					t.Error("a client that stalled was never dropped")
				}
			})
		}
		t.quickly(func() { t.open() })
		stalled.Wait()
	}},
}

func (t *trial) dial() net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(t.record.URL, "http://"))
	if err != nil {
		panic(err)
	}
	_ = conn.SetDeadline(time.Now().Add(waitLimit))
	t.Cleanup(func() { conn.Close() })
	return conn
}

// begin sends the head of a POST, and leaves the body to the caller.
func (t *trial) begin(path, header string) net.Conn {
	conn := t.dial()
	fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n%s\r\n\r\n", path, t.record.AgentToken, header)
	return conn
}

// answerTo returns the answer as an error, whatever its status.
func answerTo(conn net.Conn) error {
	defer conn.Close()
	answer, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	body, _ := io.ReadAll(answer.Body)
	return fmt.Errorf("%s: %s", answer.Status, body)
}

func (t *trial) postJSON(path, body string, headers ...string) error {
	headers = append(headers, "Content-Type: application/json", fmt.Sprint("Content-Length: ", len(body)))
	conn := t.begin(path, strings.Join(headers, "\r\n"))
	go func() { _, _ = io.WriteString(conn, body) }()
	return answerTo(conn)
}

func (t *trial) sendWithoutEnd() error {
	conn := t.begin(messages, "Transfer-Encoding: chunked")
	go func() { _, _ = io.Copy(httputil.NewChunkedWriter(conn), zeros{}) }()
	return answerTo(conn)
}

// crowd does one thing many times at once. They may wait for each other, so what
// must be quick is an ordinary request in their midst.
func (t *trial) crowd(size int, naming string, do func() error) {
	var all sync.WaitGroup
	first := make(chan struct{}, size)
	for range size {
		all.Go(func() {
			requireError(t, do(), naming)
			first <- struct{}{}
		})
	}
	<-first
	t.quickly(func() { t.open() })
	all.Wait()
}
