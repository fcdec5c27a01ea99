package slacksim

import (
	"fmt"
	"slices"
	"strings"

	"messrelay/internal/testing/sim"
)

// previewLength is how much of a transcript a message holds.
const previewLength = 100

type transcription struct {
	Status  string `json:"status"`
	Preview struct {
		Content string `json:"content"`
		HasMore bool   `json:"has_more"`
	} `json:"preview,omitzero"`
}

func transcribed(text string) *transcription {
	t := &transcription{Status: "complete"}
	t.Preview.Content, t.Preview.HasMore = cut(text, min(length(text), previewLength)), length(text) > previewLength
	return t
}

// subtitles is a transcript as WebVTT, five words a second.
func subtitles(text string) []byte {
	vtt, second := []byte("WEBVTT\n"), 0
	for words := range slices.Chunk(strings.Fields(text), 5) {
		vtt = fmt.Appendf(vtt, "\n00:%02d.000 --> 00:%02d.000\n- %s\n", second, second+1, escaper.Replace(strings.Join(words, " ")))
		second++
	}
	return vtt
}

// Transcribe finishes the Late transcripts of a message's clips.
func (s *Server) Transcribe(of sim.Message) {
	s.changeMessage(of, func(m *message) {
		for _, info := range m.Files {
			f := s.files[info.ID]
			f.Late = false
			*f.info = *s.newFileInfo(info.ID, m.User, f.Upload)
			s.publish(event{Type: "file_change", FileID: info.ID, EventTS: s.newTS()})
		}
	})
}
