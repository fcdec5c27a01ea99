package media

import (
	"bytes"
	"encoding/binary"
)

// metadata is what the standard decoders do not report.
type metadata struct {
	orientation orientation
	progressive bool
	// scans counts a JPEG's passes over its pixels.
	scans int
	// keyed is set for a PNG with a transparent colour, which is decoded with alpha.
	keyed, interlaced bool
}

const exifPrefix = "Exif\x00\x00"

func readMetadata(format string, data []byte) metadata {
	var exif []byte
	var meta metadata
	switch format {
	case "jpeg":
		exif, meta.progressive, meta.scans = jpegSegments(data)
	case "png":
		const interlaceAt = 12
		header := skip(findChunk(data, "IHDR"), interlaceAt)
		exif, meta.keyed, meta.interlaced = findChunk(data, "eXIf"), findChunk(data, "tRNS") != nil, len(header) > 0 && header[0] != 0
	case "webp":
		exif = riffChunk(skip(data, riffHeader), "EXIF")
	case "tiff":
		exif = data
	}
	meta.orientation = exifOrientation(bytes.TrimPrefix(exif, []byte(exifPrefix)))
	return meta
}

// jpegSegments passes over what the decoder does, or a file could hide a segment from it alone.
func jpegSegments(data []byte) (exif []byte, progressive bool, scans int) {
	const marker, app1, progressiveFrame, scan, firstRestart, lastRestart, end = 0xff, 0xe1, 0xc2, 0xda, 0xd0, 0xd7, 0xd9
	for rest := skip(data, 2); len(rest) >= 4; {
		kind, size := rest[1], uint64(binary.BigEndian.Uint16(rest[2:]))
		switch {
		case rest[0] != marker || kind == marker || kind == 0 || kind >= firstRestart && kind <= lastRestart:
			rest = rest[1:] // padding, or a scan's data
			continue
		case kind == end:
			return exif, progressive, scans
		case kind == scan:
			scans++
		case kind == progressiveFrame:
			progressive = true
		case kind == app1 && exif == nil && bytes.HasPrefix(rest[4:], []byte(exifPrefix)):
			exif = rest[4:]
		}
		rest = skip(rest, 2+size)
	}
	return exif, progressive, scans
}

// findChunk returns a PNG from where a chunk's data starts, or nil if it has no such chunk.
func findChunk(data []byte, kind string) []byte {
	for rest := skip(data, 8); len(rest) >= 8; rest = skip(rest, 12+uint64(binary.BigEndian.Uint32(rest))) {
		if string(rest[4:8]) == kind {
			return rest[8:]
		}
	}
	return nil
}

const riffHeader = 12

// riffChunk returns the data of the first of a WebP's chunks that is of this kind, or nil.
func riffChunk(chunks []byte, kind string) []byte {
	for len(chunks) >= 8 {
		size := uint64(binary.LittleEndian.Uint32(chunks[4:]))
		if string(chunks[:4]) == kind {
			return chunks[8:min(8+size, uint64(len(chunks)))]
		}
		chunks = skip(chunks, 8+size+size%2)
	}
	return nil
}

const entrySize = 12

// firstDirectory returns a TIFF from where the tags of its first page start.
func firstDirectory(tiff []byte) ([]byte, binary.ByteOrder) {
	var order binary.ByteOrder = binary.BigEndian
	if len(tiff) < 8 {
		return nil, order
	}
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	return skip(tiff, uint64(order.Uint32(tiff[4:]))), order
}

func exifOrientation(tiff []byte) orientation {
	const orientationTag = 0x0112
	directory, order := firstDirectory(tiff)
	if len(directory) < 2 {
		return upright
	}
	for i := range uint64(order.Uint16(directory)) {
		entry := skip(directory, 2+i*entrySize)
		if len(entry) < entrySize || order.Uint16(entry) != orientationTag {
			continue
		}
		if o := order.Uint16(entry[8:]); o >= 1 && o <= 8 {
			return orientation(o)
		}
	}
	return upright
}

func skip(data []byte, n uint64) []byte {
	return data[min(n, uint64(len(data))):]
}
