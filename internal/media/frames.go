package media

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// firstFrame makes a still WebP of an animated one, which the decoder cannot read.
// Any other image comes back as it is.
func firstFrame(data []byte) []byte {
	// A frame starts with its place, its size, how long it lasts and how it blends.
	const sizeAt, sizeEnd, chunksAt, hasAlpha = 6, 12, 16, 0x10
	frame := webpFrame(data)
	if len(frame) < chunksAt {
		return data
	}
	chunks := frame[chunksAt:]
	if riffChunk(chunks, "ALPH") != nil {
		chunks = slices.Concat([]byte("VP8X"), []byte{10, 0, 0, 0, hasAlpha, 0, 0, 0}, frame[sizeAt:sizeEnd], chunks)
	}
	return slices.Concat(binary.LittleEndian.AppendUint32([]byte("RIFF"), uint32(len("WEBP")+len(chunks))), []byte("WEBP"), chunks)
}

func webpFrame(data []byte) []byte {
	if !bytes.HasPrefix(data, []byte("RIFF")) {
		return nil
	}
	return riffChunk(skip(data, riffHeader), "ANMF")
}

// hasMore reports whether an image is an animation, or a TIFF of several pages.
func hasMore(data []byte) bool {
	starts := func(magic string) bool { return bytes.HasPrefix(data, []byte(magic)) }
	switch {
	case starts("GIF"):
		// Each frame of an animation has its own graphic control block.
		return bytes.Count(data, []byte("\x00\x21\xf9\x04")) > 1 || bytes.Contains(data, []byte("NETSCAPE2.0"))
	case starts("\x89PNG"):
		return findChunk(data, "acTL") != nil
	case starts("II"), starts("MM"):
		directory, order := firstDirectory(data)
		if len(directory) < 2 {
			return false
		}
		next := skip(directory, 2+entrySize*uint64(order.Uint16(directory)))
		return len(next) >= 4 && order.Uint32(next) != 0
	}
	return webpFrame(data) != nil
}
