package plaintext

import (
	"errors"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrNotText is the error for bytes in any encoding that NewReader does not read.
var ErrNotText = errors.New("it is not UTF-8 text; save it as that")

// NewReader reads UTF-8, or UTF-16 that starts with a byte order mark, as Windows
// saves it. It gives UTF-8 without the mark, or fails with ErrNotText.
func NewReader(r io.Reader) io.Reader {
	return reader{transform.NewReader(r, transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator))}
}

type reader struct{ io.Reader }

func (r reader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		err = ErrNotText
	}
	return n, err
}

// Decode is NewReader without the check, for a parser that names the line of a bad byte.
func Decode(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // It refuses no input.
	return string(text)
}
