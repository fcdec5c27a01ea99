package telegramsim

import (
	"bytes"
	"image"
	_ "image/jpeg" // Telegram reads photos.
	_ "image/png"
	"net/http"
	"strings"

	"messrelay/internal/testing/sim"
)

const maxPhoto, maxUpload, maxDownload = 10 << 20, 50 << 20, 20 << 20

// Store keeps a file, and returns the fields that every kind of file has in a message.
func (s *Server) Store(f sim.File) Fields {
	s.mu.Lock()
	defer s.unlock()
	return s.store(f)
}

func (s *Server) store(f sim.File) Fields {
	id := "BQAC" + text(s.next())
	s.files[id] = f
	return Fields{"file_id": id, "file_unique_id": "u" + id, "file_size": len(f.Data)}
}

// asPhoto loses the name, and offers a thumbnail first.
func (s *Server) asPhoto(f sim.File) Fields {
	small, large := s.store(sim.File{Data: []byte("\xff\xd8\xff a thumbnail")}), s.store(f)
	small["width"], small["height"], large["width"], large["height"] = 90, 60, 1280, 853
	return Fields{"photo": []Fields{small, large}}
}

func (s *Server) asDocument(f sim.File) Fields {
	document := s.store(f)
	document["file_name"], document["mime_type"] = f.Name, f.Type
	return Fields{"document": document}
}

func (s *Server) sendDocument(r request) (any, *refusal) {
	return s.sendFile(r, r.uploads[r.values["document"]], maxUpload, s.asDocument)
}

func (s *Server) sendPhoto(r request) (any, *refusal) {
	f := r.uploads[r.values["photo"]]
	size, _, err := image.DecodeConfig(bytes.NewReader(f.Data))
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "IMAGE_PROCESS_FAILED")
	}
	if size.Width+size.Height > 10_000 || max(size.Width, size.Height) > 20*min(size.Width, size.Height) {
		return nil, refuse(http.StatusBadRequest, "PHOTO_INVALID_DIMENSIONS")
	}
	return s.sendFile(r, f, maxPhoto, s.asPhoto)
}

func (s *Server) sendFile(r request, f sim.File, most int, as func(sim.File) Fields) (any, *refusal) {
	caption, no := s.read(r, "caption", "caption_entities", maxCaption)
	if no != nil {
		return nil, no
	}
	if len(f.Data) == 0 || len(f.Data) > most {
		return nil, malformed("the file must have from 1 to %d bytes", most)
	}
	return s.send(r, &message{formatted: caption, content: as(f), files: []sim.File{f}})
}

func (s *Server) getFile(r request) (any, *refusal) {
	id := r.values["file_id"]
	switch f, known := s.files[id]; {
	case !known:
		return nil, refuse(http.StatusBadRequest, "invalid file_id")
	case len(f.Data) > maxDownload:
		return nil, refuse(http.StatusBadRequest, "file is too big")
	default:
		return Fields{"file_id": id, "file_unique_id": "u" + id, "file_size": len(f.Data), "file_path": "documents/" + id}, nil
	}
}

func (s *Server) download(w http.ResponseWriter, path string) (respond func()) {
	f, known := s.files[strings.TrimPrefix(path, "documents/")]
	if !known {
		return func() { answer(w, nil, refuse(http.StatusNotFound, "no such file")) }
	}
	return func() {
		w.Header().Set("Content-Type", "application/octet-stream")
		_, _ = w.Write(f.Data)
	}
}
