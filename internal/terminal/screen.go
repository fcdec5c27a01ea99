// Package terminal is the command line's input and output: it shows requests, follows one
// to its end and asks the user things. Nothing that it prints can steer a terminal.
package terminal

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/rivo/uniseg"
	"golang.org/x/term"

	"messrelay/internal/plaintext"
)

// Screen writes lines, in colour if they go to a terminal.
type Screen struct {
	w      io.Writer
	colour bool
	// width is zero unless w is a terminal that knows its own.
	width int
	err   error
}

// NewScreen returns the Screen of an output.
func NewScreen(w io.Writer) *Screen {
	s := &Screen{w: w}
	if fd, ok := terminalOf(w); ok {
		s.width, _, _ = term.GetSize(fd)
		// The old Windows console would print the codes themselves.
		capable := runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != ""
		s.colour = capable && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	}
	return s
}

func terminalOf(stream any) (fd int, ok bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

// Style is the look of a Span.
type Style string

// The styles.
const (
	Plain Style = ""
	Bold  Style = "1"
	Dim   Style = "2"
	Bad   Style = "31"
	Good  Style = "32"
	Warn  Style = "33"
	Link  Style = "36"
)

// Span is text in one style.
type Span struct {
	style Style
	text  string
}

// Of returns text in the style.
func (s Style) Of(text string) Span { return Span{s, text} }

// Line writes one line. Further lines within a span are indented to its start, so
// that a person's words cannot pass for the program's.
func (s *Screen) Line(spans ...Span) { s.write(s.compose(spans) + "\n") }

// Linef writes one plain line.
func (s *Screen) Linef(format string, args ...any) { s.Line(Plain.Of(fmt.Sprintf(format, args...))) }

func (s *Screen) compose(spans []Span) string {
	var line strings.Builder
	column := 0
	for _, span := range spans {
		text := plaintext.Clean(span.text)
		text = strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", column))
		column += uniseg.StringWidth(text)
		if s.colour && span.style != Plain && text != "" {
			text = "\x1b[" + string(span.style) + "m" + text + "\x1b[0m"
		}
		line.WriteString(text)
	}
	return line.String()
}

func (s *Screen) write(text string) {
	if s.err == nil {
		_, s.err = io.WriteString(s.w, text)
	}
}

// Err returns the first failure to write.
func (s *Screen) Err() error { return s.err }
