//go:build linux

package soak

import (
	"bytes"
	"debug/buildinfo"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/internal/api"
	"messrelay/internal/secret"
	"messrelay/internal/testing/e2e/program"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

const memoryCapMB = 512

// limit is one way to go too far.
type limit struct {
	name string
	// heavy ones take too long for a short run.
	heavy bool
	// exceed calls refuses, or quickly, for the part that must be quick.
	exceed func(*trial)
}

// trial is a new daemon with the default limits, but for the tenant small.
type trial struct {
	testing.TB
	*host
	*daemon
	agent, person *api.Client

	// slowest is by the clock, and dearest in the processor time of the one who refused.
	slowest, dearest time.Duration
	peakMB           int
}

func TestLimits(t *testing.T) {
	t.Parallel()
	for _, l := range limits() {
		if !l.heavy {
			t.Run(l.name, func(t *testing.T) { l.try(t) })
		}
	}
}

// BenchmarkLimits reports how long each refusal took, and the memory that it cost.
func BenchmarkLimits(b *testing.B) {
	for _, l := range limits() {
		b.Run(l.name, func(b *testing.B) {
			for b.Loop() {
				tr := l.try(b)
				b.ReportMetric(float64(tr.slowest.Milliseconds()), "ms")
				b.ReportMetric(float64(tr.dearest.Milliseconds()), "cpu-ms")
				b.ReportMetric(float64(tr.peakMB), "peak-MB")
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

func limits() []limit { return slices.Concat(messageLimits, quotas, httpLimits, stdioLimits) }

func (l limit) try(t testing.TB) *trial {
	tr := &trial{TB: t, host: newHost(t)}
	tr.configure("tenants: {default: {}, small: {limits: {storage: 1MiB}}}")
	tr.daemon = tr.start()
	tr.agent, tr.person = tr.client(api.ClientOptions{}), tr.client(api.ClientOptions{Name: "ana"})
	defer tr.end(syscall.SIGKILL)
	defer tr.agent.Close()
	defer tr.person.Close()

	l.exceed(tr)
	must(t, tr.agent.Ready(t.Context()))
	tr.peakMB = max(tr.peakMB, peakMB(t, tr.cmd.Process))
	if tr.peakMB > memoryCapMB && !detectsRaces(t) {
		t.Errorf("a process took %d MB", tr.peakMB)
	}
	return tr
}

// detectsRaces reports whether the program was built to take many times the memory.
func detectsRaces(t testing.TB) bool {
	info, err := buildinfo.ReadFile(program.Path(t))
	must(t, err)
	return strings.Contains(info.String(), "-race=true")
}

func (t *trial) quickly(do func()) { t.timed(t.cmd.Process, do) }

func (t *trial) timed(process *os.Process, do func()) {
	began, used := time.Now(), processorTime(t, process)
	do()
	t.slowest, t.dearest = max(t.slowest, time.Since(began)), max(t.dearest, processorTime(t, process)-used)
}

// refuses requires an error that names the limit, and that no thread has changed.
func (t *trial) refuses(naming string, do func() error) {
	newest := func() string {
		page, err := ops.List.Call(t.Context(), t.agent, requests.Query{Limit: 1})
		if err != nil || len(page.Threads) == 0 {
			return fmt.Sprint(err)
		}
		return fmt.Sprint(page.Threads[0].Thread.Ref, " at revision ", page.Threads[0].Revision)
	}
	before := newest()
	t.quickly(func() { requireError(t, do(), naming) })
	if after := newest(); after != before {
		t.Errorf("something was stored: %s, after %s", after, before)
	}
}

func (t *trial) send(text string) error {
	_, err := ops.Send.Call(t.Context(), t.agent, requests.Sending{Text: text})
	return err
}

// open makes an ordinary request, and returns its ref.
func (t *trial) open() string {
	receipt, err := ops.Send.Call(t.Context(), t.agent, requestFor("Check the door"))
	must(t, err)
	return string(receipt.Threads[0].Thread.Ref)
}

// sending is a message that is refused, after a request that it may be about.
func sending(naming string, text func() string) func(*trial) {
	return func(t *trial) {
		t.open()
		message := text()
		t.refuses(naming, func() error { return t.send(message) })
	}
}

func numbered(format string, from, count int) string {
	var text strings.Builder
	for n := range count {
		fmt.Fprintf(&text, format, from+n)
	}
	return text.String()
}

func dataURI(data []byte) string {
	return `"data:application/octet-stream;base64,` + base64.StdEncoding.EncodeToString(data) + `"`
}

const (
	aRequest = "- request: {intent: Check door %d}\n"
	anAnswer = "---\n{re: last, answer: Word %d}\n"
	nearMiB  = 1<<20 - 1000
)

// crowdedYAML has the most values for its bytes.
func crowdedYAML(size int) string { return "{" + strings.Repeat("a,", size/2) + "}" }

var messageLimits = []limit{
	{"text", false, sending("1 MiB", func() string { return requestFor(strings.Repeat("a", 1<<20)).Text })},
	{"text that passes for media", true, sending("1 MiB", func() string { return requestFor(`";base64,` + strings.Repeat("a", 15<<20) + `"`).Text })},
	{"depth", false, sending("32 levels", func() string { return "a: " + strings.Repeat("[", 40) + strings.Repeat("]", 40) })},
	{"depth without end", true, sending("32 levels", func() string { return strings.Repeat("[", 500_000) })},
	{"values", true, sending("20000 values", func() string { return crowdedYAML(nearMiB) })},
	{"aliases", false, sending("20000 values", func() string {
		text := "a0: &a0 [x, x]\n"
		for n := range 25 {
			text += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", n+1, n)
		}
		return text
	})},
	{"requests in a batch", false, sending("100 requests", func() string { return numbered(aRequest, 0, 101) })},
	{"one text for every request", true, sending("1 MiB", func() string { return numbered(aRequest, 0, 100) + "- extra: " + strings.Repeat("a", 900_000) })},
	{"one text for many threads", true, sending("1 MiB", func() string {
		return "- answer: {value: " + strings.Repeat("a", 900_000) + ", re: [" + strings.Repeat("last, ", 99) + "]}"
	})},
	{"many items for many threads", true, sending("100 threads", func() string {
		return "- re: [" + numbered("r%d, ", 0, 2000) + "]\n" + strings.Repeat("- answer: a\n", 2000)
	})},
	{"files in a message", false, sending("10 files", func() string {
		return "request: {intent: Look, context: [" + strings.Repeat("{file: "+dataURI([]byte("a"))+"}, ", 11) + "]}"
	})},
	{"values in a thread file", true, func(t *trial) {
		for _, size := range []int{nearMiB, 8<<20 - 1000} {
			t.refuses("values", func() error {
				imported, err := ops.Import.Call(t.Context(), t.person, requests.Upload{Name: "a.messe-af.yaml", Content: strings.NewReader(crowdedYAML(size))})
				return fmt.Errorf("%v %v", imported.Problems, fmt.Sprint(err))
			})
		}
	}},
}

var quotas = []limit{
	{"text in a thread", true, func(t *trial) {
		t.open()
		long := "{re: last, answer: " + strings.Repeat("a", nearMiB) + "}"
		for range 9 {
			must(t, t.send(long))
		}
		t.refuses("8 MiB", func() error { return t.send(long) })
	}},
	{"updates in a batch", false, func(t *trial) {
		t.open()
		receipt, err := ops.Send.Call(t.Context(), t.agent, requests.Sending{Text: numbered(anAnswer, 0, 20)})
		if err != nil || len(receipt.Threads) != 1 {
			t.Errorf("one thread came back %d times: %v", len(receipt.Threads), err)
		}
	}},
	{"messages in a thread", true, func(t *trial) {
		t.open()
		must(t, t.send(numbered(anAnswer, 1, mess.MaxMessages-1)))
		t.refuses("2000 messages", func() error { return t.send("{re: last, answer: One more}") })
		must(t, t.send("{re: last, cancel: Enough}"))
	}},
	{"open threads", true, func(t *trial) {
		for batch := range 100 {
			_, err := ops.Send.Call(t.Context(), t.person, requests.Sending{Text: numbered(aRequest, 100*batch, 100)})
			must(t, err)
		}
		t.refuses("10000 open requests", func() error { return t.send(requestFor("One more").Text) })
	}},
	{"open requests of one agent", true, func(t *trial) {
		for batch := range 5 {
			must(t, t.send(numbered(aRequest, 100*batch, 100)))
		}
		t.refuses("may have 500", func() error { return t.send(requestFor("One more").Text) })
	}},
	{"one attachment", true, func(t *trial) { t.refuses("50 MiB", func() error { return t.upload(t.person, 1<<40) }) }},
	{"attachment bytes", false, func(t *trial) {
		small := t.client(api.ClientOptions{Tenant: "small", Name: "ana"})
		defer small.Close()
		must(t, t.upload(small, 600_000))
		t.refuses("1 MiB", func() error { return t.upload(small, 600_001) })
	}},
	{"files in an action", true, func(t *trial) {
		ref := t.open()
		t.refuses("10 files", func() error {
			_, err := ops.Act.Call(t.Context(), t.person, requests.Action{Ref: ref, Action: channels.ActDone, Files: make([]mess.Attachment, 11)})
			return err
		})
	}},
	{"writes a minute", true, func(t *trial) {
		robot, n := t.issue(), 0
		t.exhaust("120 writes", func() error {
			n++
			_, err := ops.Send.Call(t.Context(), robot, requestFor(mark{request: n}))
			return err
		})
	}},
	{"reads a minute", true, func(t *trial) {
		robot := t.issue()
		t.exhaust("1200 reads", func() error { _, err := ops.List.Call(t.Context(), robot, requests.Query{}); return err })
	}},
	{"waits at once", true, func(t *trial) {
		robot, ended := t.issue(), make(chan error, 257)
		t.refuses("256 waits", func() error {
			for range cap(ended) {
				go func() { _, err := ops.Wait.Call(t.Context(), robot, requests.Wait{Timeout: waitLimit}); ended <- err }()
			}
			return <-ended
		})
	}},
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { clear(p); return len(p), nil }

func (t *trial) upload(client *api.Client, size int64) error {
	_, err := ops.Upload.Call(t.Context(), client, requests.Upload{Name: "zeros", Content: io.LimitReader(zeros{}, size)})
	return err
}

// answerWith stores a thread that ends with a file, and returns the file's URI.
func (t *trial) answerWith(data []byte) string {
	file, err := ops.Upload.Call(t.Context(), t.person, requests.Upload{Name: "door", Content: bytes.NewReader(data)})
	must(t, err)
	outcome, err := ops.Act.Call(t.Context(), t.person, requests.Action{Ref: t.open(), Action: channels.ActDone, Files: []mess.Attachment{file}})
	must(t, err)
	return fmt.Sprintf("content://%s/%s", outcome.Thread.Ref, outcome.Thread.Attachments[0].Name)
}

// issue returns a client with a token that has rates.
func (t *trial) issue() *api.Client {
	issued, err := ops.CreateToken.Call(t.Context(), t.person, auth.TokenSpec{Name: "robot"})
	must(t, err)
	client, err := api.NewClient(api.ClientOptions{URL: t.record.URL, Token: secret.New(issued.Secret)})
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

func (t *trial) exhaust(naming string, do func() error) {
	var err error
	for tries := 0; err == nil && tries < 10_000; tries++ {
		t.quickly(func() { err = do() })
	}
	requireError(t, err, naming)
}
