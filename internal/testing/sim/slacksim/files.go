package slacksim

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"

	"messrelay/internal/testing/sim"
)

// Upload is a file, with the ways in which Slack may present it.
type Upload struct {
	sim.File
	// Stub sends only the ID, as Slack Connect does; files.info has the rest.
	Stub bool
	// Thumbnail is served as thumb_360 to thumb_1024, as for some HEIC photos.
	Thumbnail []byte
	// External keeps the file on another host. Sending a token there is a violation.
	External bool
	// Voice marks a clip that was recorded in Slack.
	Voice bool
	// Title and AltText are what the person wrote about the file.
	Title, AltText string
	// Transcript is what Slack hears in a clip: at once, or if Late only at Transcribe.
	Transcript string
	Late       bool
}

func ordinary(files []sim.File) []Upload {
	var uploads []Upload
	for _, f := range files {
		uploads = append(uploads, Upload{File: f})
	}
	return uploads
}

type fileInfo struct {
	ID            string         `json:"id"`
	FileAccess    string         `json:"file_access"`
	Mode          string         `json:"mode"`
	Created       int64          `json:"created,omitempty"`
	Name          string         `json:"name,omitempty"`
	Title         string         `json:"title,omitempty"`
	Mimetype      string         `json:"mimetype,omitempty"`
	Filetype      string         `json:"filetype,omitempty"`
	Subtype       string         `json:"subtype,omitempty"`
	Size          int            `json:"size,omitempty"`
	User          string         `json:"user,omitempty"`
	UserTeam      string         `json:"user_team,omitempty"`
	IsExternal    bool           `json:"is_external,omitempty"`
	ExternalURL   string         `json:"external_url,omitempty"`
	URLPrivate    string         `json:"url_private,omitempty"`
	URLDownload   string         `json:"url_private_download,omitempty"`
	Thumb360      string         `json:"thumb_360,omitempty"`
	Thumb480      string         `json:"thumb_480,omitempty"`
	Thumb720      string         `json:"thumb_720,omitempty"`
	Thumb1024     string         `json:"thumb_1024,omitempty"`
	AltText       string         `json:"alt_txt,omitempty"`
	Transcription *transcription `json:"transcription,omitempty"`
	VTT           string         `json:"vtt,omitempty"`
}

type file struct {
	Upload
	// info is nil until the bot's upload is complete.
	info      *fileInfo
	announced int
}

// storeFile keeps a person's file and returns what a message says of it.
func (s *Server) storeFile(userID string, upload Upload) *fileInfo {
	id := s.newID("F")
	s.files[id] = &file{Upload: upload, info: s.newFileInfo(id, userID, upload)}
	if upload.Stub {
		return &fileInfo{ID: id, Mode: "file_access", FileAccess: "check_file_info"}
	}
	return s.files[id].info
}

func (s *Server) newFileInfo(id, userID string, u Upload) *fileInfo {
	address := func(variant, name string) string {
		return fmt.Sprintf("%s/files-pri/%s/%s/%s", s.web.URL, id, variant, url.PathEscape(cmp.Or(strings.Trim(name, "."), "file")))
	}
	info := &fileInfo{
		ID: id, FileAccess: "visible", Mode: "hosted", Created: s.opts.Clock.Now().Unix(),
		Name: u.Name, Title: cmp.Or(u.Title, u.Name), AltText: u.AltText, Size: len(u.Data), User: userID, UserTeam: s.user(userID).TeamID,
		Mimetype: cmp.Or(u.Type, "application/octet-stream"), Filetype: strings.TrimPrefix(path.Ext(u.Name), "."),
		URLPrivate: address("view", u.Name), URLDownload: address("download", u.Name),
	}
	if u.Thumbnail != nil {
		info.Thumb360, info.Thumb480 = address("thumb", "360"), address("thumb", "480")
		info.Thumb720, info.Thumb1024 = address("thumb", "720"), address("thumb", "1024")
	}
	if u.Voice {
		info.Subtype, info.Mimetype = "slack_audio", cmp.Or(u.Type, "audio/mp4")
	}
	if u.Late {
		info.Transcription = &transcription{Status: "processing"}
	} else if u.Transcript != "" {
		info.Transcription, info.VTT = transcribed(u.Transcript), address("vtt", "file.vtt")
	}
	if u.External {
		info.Mode, info.IsExternal, info.ExternalURL = "external", true, s.elsewhere.URL+"/"+id
		info.URLPrivate, info.URLDownload = info.ExternalURL, ""
	}
	return info
}

func (s *Server) describeFile(a args) (result, *refusal) {
	if f := s.files[a.Get("file")]; f != nil && f.info != nil {
		return result{"file": f.info}, nil
	}
	return nil, refuse("file_not_found")
}

func (s *Server) deleteFile(a args) (result, *refusal) {
	f := s.files[a.Get("file")]
	switch {
	case f == nil || f.info == nil:
		return nil, refuse("file_not_found")
	case f.info.User != s.botUser:
		return nil, malformed("cant_delete_file", "the file is someone else's")
	}
	delete(s.files, f.info.ID)
	*f.info = fileInfo{ID: f.info.ID, Mode: "tombstone"}
	return nil, nil
}

// BotFiles counts the bot's uploads, which outlive the messages that show them.
func (s *Server) BotFiles() (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.files {
		if f.info != nil && f.info.User == s.botUser {
			n++
		}
	}
	return n
}

func (s *Server) serveDownload(w http.ResponseWriter, r *http.Request) {
	s.serveWithFaults(w, r, []sim.Call{sim.Download}, func(w http.ResponseWriter) {
		if bearer(r) == "" {
			s.Violate("download of %s without a bearer token", r.URL.Path)
		}
		f := s.files[r.PathValue("id")]
		switch {
		case s.checkToken(bearer(r)) != nil || !s.granted("files:read"):
			http.Redirect(w, r, "/?redir="+url.QueryEscape(r.URL.Path), http.StatusFound)
		case f == nil || f.info == nil:
			http.NotFound(w, r)
		case r.PathValue("variant") == "vtt":
			writeFile(w, "text/vtt", subtitles(f.Transcript))
		case r.PathValue("variant") == "thumb":
			writeFile(w, http.DetectContentType(f.Thumbnail), f.Thumbnail)
		default:
			writeFile(w, f.info.Mimetype, f.Data)
		}
	})
}

func writeFile(w http.ResponseWriter, mediaType string, data []byte) {
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	_, _ = w.Write(data)
}

func serveSignInPage(w http.ResponseWriter, _ *http.Request) {
	writeFile(w, "text/html; charset=utf-8", []byte("<!DOCTYPE html><html><head><title>Slack</title></head><body><h1>Sign in to your workspace</h1></body></html>"))
}

func (s *Server) serveExternalFile(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	if r.Header.Get("Authorization") != "" {
		s.Violate("a token was sent to the host of an external file")
	}
	f := s.files[path.Base(r.URL.Path)]
	s.unlock()
	if f == nil || !f.External {
		http.NotFound(w, r)
		return
	}
	writeFile(w, f.info.Mimetype, f.Data)
}

func (s *Server) startUpload(a args) (result, *refusal) {
	size, err := strconv.Atoi(a.Get("length"))
	if err != nil || size <= 0 {
		return nil, malformed("invalid_arguments", "length is %q", a.Get("length"))
	}
	id := s.newID("F")
	s.files[id] = &file{Upload: Upload{File: sim.File{Name: a.Get("filename")}}, announced: size}
	return result{"file_id": id, "upload_url": s.web.URL + "/upload/" + id}, nil
}

func (s *Server) serveUpload(w http.ResponseWriter, r *http.Request) {
	data, err := io.ReadAll(r.Body)
	if err != nil {
		return // The caller died in mid-request.
	}
	if form, err := uploadedPart(r, data); err == nil {
		data = form
	}
	s.mu.Lock()
	defer s.unlock()
	f := s.files[r.PathValue("id")]
	if f == nil || f.info != nil || len(data) != f.announced {
		s.Violate("an upload of %d bytes matches no open files.getUploadURLExternal", len(data))
		http.Error(w, "Bad Request", http.StatusBadRequest)
		return
	}
	f.Data = data
	f.Type, _, _ = mime.ParseMediaType(http.DetectContentType(data))
	_, _ = fmt.Fprintf(w, "OK - %d", len(data))
}

// uploadedPart returns the file in a multipart body. Any other body is the file itself.
func uploadedPart(r *http.Request, body []byte) ([]byte, error) {
	r.Body = io.NopCloser(bytes.NewReader(body))
	parts, err := r.MultipartReader()
	if err != nil {
		return nil, err
	}
	for {
		part, err := parts.NextPart()
		if err != nil {
			return nil, err
		}
		if part.FileName() != "" {
			return io.ReadAll(part)
		}
	}
}

func (s *Server) completeUpload(a args) (result, *refusal) {
	var listed []struct{ ID, Title string }
	if bad := a.decode("files", "invalid_arguments", &listed); bad != nil {
		return nil, bad
	}
	if len(listed) == 0 {
		return nil, malformed("invalid_arguments", "files is empty")
	}
	var infos []*fileInfo
	for _, item := range listed {
		f := s.files[item.ID]
		if f == nil || f.Data == nil || f.info != nil {
			return nil, malformed("file_not_found", "%q was never sent, or is complete already", item.ID)
		}
		info := s.newFileInfo(item.ID, s.botUser, f.Upload)
		info.Title = cmp.Or(item.Title, info.Title)
		infos = append(infos, info)
	}
	if a.Get("channel_id") != "" {
		if bad := s.shareUpload(a, infos); bad != nil {
			return nil, bad
		}
	}
	for _, info := range infos {
		s.files[info.ID].info = info
	}
	return result{"files": infos}, nil
}

func (s *Server) shareUpload(a args, infos []*fileInfo) *refusal {
	c, bad := s.writable(a.Get("channel_id"))
	if bad != nil {
		return bad
	}
	threadTS := s.threadRoot(c, a.Get("thread_ts"))
	m := s.newMessage(c, s.user(s.botUser), threadTS, content{Text: a.Get("initial_comment")})
	// The user alone marks this as the bot's: a filter on bot_id must not be enough.
	m.Subtype, m.Files, m.BotID, m.AppID = "file_share", infos, "", ""
	s.post(m)
	return nil
}
