package media

import (
	"bytes"
	"errors"
	"image"
	"io"
	"slices"
)

// CutShort reports whether data is only the start of a picture in a format of the web.
func CutShort(data []byte) bool {
	_, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || !slices.Contains(webFormats, format) {
		return len(data) == 0 || errors.Is(err, io.ErrUnexpectedEOF)
	}
	_, err = Fit(data, Bounds{Side: maxSide, Bytes: maxDecoded})
	return errors.Is(err, ErrDamaged)
}
