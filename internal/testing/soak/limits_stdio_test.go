//go:build linux

package soak

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

var stdioLimits = []limit{
	{"a line", true, calling("16 MiB", func() string { return toolCall("mess_request", `"intent":"`+strings.Repeat("a", 64<<20)+`"`) })},
	{"values in a line", true, calling("values", func() string {
		return toolCall("mess_request", `"intent":"a","context":[{}`+strings.Repeat(",{}", 5<<20)+"]")
	})},
	{"calls in a line", true, calling("values", func() string { return "[1" + strings.Repeat(",1", 7<<20) + "]" })},
	{"a result", true, func(t *trial) {
		for batch := range 2 {
			must(t, t.send(numbered("- request: {intent: Check door %d, context: "+strings.Repeat("a", 5000)+"}\n", 100*batch, 100)))
		}
		// JSON spells a line break with two bytes.
		if answer := t.mcp(toolCall("mess_status", "")); len(answer) > 2*16<<10 || strings.Count(answer, "Check door") > 50 || !strings.Contains(answer, "cursor") {
			t.Errorf("the result has %d bytes: %.500s", len(answer), answer)
		}
	}},
	{"an image of many pixels", false, fetching("too large", blankPNG{width: 50_000, height: 50_000, headerOnly: true})},
	{"an image of one row", true, fetching("too large", blankPNG{width: 100_000_000, height: 1})},
	{"an image of one column", true, fetching("too large", blankPNG{width: 1, height: 60_000_000})},
	{"an image that is grey but transparent", true, fetching("too large", blankPNG{width: 16_000, height: 16_000, transparent: true})},
	{"the largest image that is shown", true, fetching("image/jpeg", largestImage)},
}

var largestImage = blankPNG{width: 8000, height: 8000, transparent: true}

func toolCall(name, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":%q,"arguments":{%s}}}`, name, arguments)
}

// mcp gives one line to a new `mess-relay mcp`, and returns its answer.
func (t *trial) mcp(line string) (answer string) {
	cmd := t.command("mcp")
	cmd.Env = append(cmd.Environ(), "MESS_AGENT_ID=agent")
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	must(t, errors.Join(inErr, outErr, cmd.Start()))
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	answers := bufio.NewReader(out)
	ask := func(line string) {
		_, err := fmt.Fprintln(in, line)
		must(t, err)
		answer, err = answers.ReadString('\n')
		must(t, err)
	}
	ask(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-03-26","capabilities":{},"clientInfo":{"name":"soak","version":"1"}}}`)
	t.timed(cmd.Process, func() { ask(line) })
	t.peakMB = max(t.peakMB, peakMB(t, cmd.Process))
	return answer
}

func calling(naming string, line func() string) func(*trial) {
	return func(t *trial) { requireError(t, errors.New(t.mcp(line())), naming) }
}

// fetching has an image stored, mirrored by the daemon, and read by an agent.
func fetching(want string, picture blankPNG) func(*trial) {
	return func(t *trial) {
		uri := t.answerWith(picture.encode())
		if answer := t.mcp(toolCall("mess_fetch", fmt.Sprintf(`"uri":%q`, uri))); !strings.Contains(answer, want) || len(answer) > 1e6 {
			t.Errorf("want %q in under 1 MB, and got %d bytes: %.500s", want, len(answer), answer)
		}
		must(t, until(t.life, func() bool {
			finished, _ := fs.Glob(os.DirFS(t.dir), filepath.Join("state=finished", "*", "*.yaml"))
			return len(finished) > 0
		}))
	}
}

// blankPNG is a small file of many black pixels, one bit each.
type blankPNG struct {
	width, height           uint32
	transparent, headerOnly bool
}

func (p blankPNG) encode() []byte {
	file := []byte("\x89PNG\r\n\x1a\n")
	chunk := func(kind string, data []byte) {
		body := append([]byte(kind), data...)
		file = append(binary.BigEndian.AppendUint32(file, uint32(len(data))), body...)
		file = binary.BigEndian.AppendUint32(file, crc32.ChecksumIEEE(body))
	}
	chunk("IHDR", append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, p.width), p.height), 1, 0, 0, 0, 0))
	if p.transparent {
		chunk("tRNS", []byte{0, 0})
	}
	// The mirror scales only an image that is too big to stand in a thread file.
	chunk("paDd", make([]byte, 2<<20))
	var pixels bytes.Buffer
	packer := zlib.NewWriter(&pixels)
	if !p.headerOnly {
		_, _ = io.CopyN(packer, zeros{}, int64(1+(p.width+7)/8)*int64(p.height))
	}
	packer.Close()
	chunk("IDAT", pixels.Bytes())
	chunk("IEND", nil)
	return file
}
