package terminal

import (
	"strings"

	"github.com/skip2/go-qrcode"
)

// QR draws a link for a phone's camera, or nothing if it is too long for one code.
func (s *Screen) QR(link string) {
	code, err := qrcode.New(link, qrcode.Low)
	if err != nil {
		return
	}
	// The light squares are the blocks. Fixed colours keep them light in any theme.
	const whiteOnBlack Style = "38;5;231;48;5;16"
	for line := range strings.Lines(code.ToSmallString(false)) {
		s.Line(whiteOnBlack.Of(strings.TrimSuffix(line, "\n")))
	}
}
