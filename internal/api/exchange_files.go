package api

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"io"
	"io/fs"
	"path"
	"strings"

	"messrelay/internal/bounded"
	"messrelay/mess"
	"messrelay/relay/admin"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// This file has import and export in the shapes of the MESS exchange server.

type threadFiles struct {
	Ref     mess.Ref     `json:"ref,omitempty"`
	Format  string       `json:"format,omitempty"`
	Content string       `json:"content,omitempty"`
	Files   []threadFile `json:"files,omitempty"`
}

type threadFile struct {
	Name    string `json:"name"`
	Content string `json:"content"`
	// Encoding is "base64" for an attachment, and empty for text.
	Encoding string `json:"encoding,omitempty"`
}

type importResult struct {
	Count int `json:"imported"`
	admin.Imported
}

func importThread(c call) error {
	body, err := c.body()
	if err != nil {
		return err
	}
	if json.Valid(body) {
		if err := bounded.CheckJSON(body, maxValues); err != nil {
			return err
		}
	}
	var given threadFiles
	switch notJSON := json.Unmarshal(body, &given); {
	case notJSON != nil:
	case len(given.Files) > 0:
		if body, err = zipOf(given.Files); err != nil {
			return err
		}
	case given.Content != "":
		body = []byte(given.Content)
	}
	imported, err := ops.Import.Call(c.Context(), c.exchange, requests.Upload{Content: bytes.NewReader(body)})
	if err == nil && len(imported.Threads) == 0 {
		err = mess.Refuse(mess.Invalid, "no thread was found: send MESSE-AF as YAML, as content or as files. %s", strings.Join(imported.Problems, "; "))
	}
	return c.created(importResult{len(imported.Threads), imported}, err)
}

func zipOf(files []threadFile) ([]byte, error) {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for _, f := range files {
		content := []byte(f.Content)
		w, err := archive.Create(path.Join("thread", path.Base(f.Name)))
		if err == nil && f.Encoding == "base64" {
			content, err = base64.StdEncoding.DecodeString(f.Content)
		}
		if err == nil {
			_, err = w.Write(content)
		}
		if err != nil {
			return nil, mess.Refuse(mess.Invalid, "the file %.80q cannot be read (%v): send it again", f.Name, err)
		}
	}
	err := archive.Close()
	return buffer.Bytes(), err
}

func exportThread(c call) error {
	format := cmp.Or(c.URL.Query().Get("format"), "v2")
	if format != "v1" && format != "v2" {
		return mess.Refuse(mess.Invalid, "there is no format %q: use v1 or v2", format)
	}
	view, err := ops.Get.Call(c.Context(), c.exchange, requests.Lookup{Ref: c.PathValue("ref")})
	if err != nil {
		return err
	}
	exported := threadFiles{Ref: view.Thread.Ref, Format: format}
	content, err := ops.Export.Call(c.Context(), c.exchange, admin.Export{Ref: string(exported.Ref), OneFile: format == "v1"})
	if err != nil {
		return err
	}
	defer content.Close()
	switch data, readErr := io.ReadAll(io.LimitReader(content, maxExport+1)); {
	case readErr != nil:
		err = readErr
	case len(data) > maxExport:
		err = errExportTooLarge
	case format == "v1":
		exported.Content = string(data)
	default:
		exported.Files, err = filesOf(data)
	}
	return c.answer(exported, err)
}

// maxExport bounds what one answer keeps in memory.
const maxExport = 64 << 20

var errExportTooLarge = mess.Refuse(mess.OverLimit, "the thread is over the %d MiB that fit in JSON: use GET /archive", maxExport>>20)

func filesOf(zipped []byte) (files []threadFile, err error) {
	archive, err := zip.NewReader(bytes.NewReader(zipped), int64(len(zipped)))
	if err != nil {
		return nil, err
	}
	var size uint64
	for _, f := range archive.File {
		if size += f.UncompressedSize64; size > maxExport {
			return nil, errExportTooLarge
		}
		content, err := fs.ReadFile(archive, f.Name)
		if err != nil {
			return nil, err
		}
		file := threadFile{Name: path.Base(f.Name), Content: string(content)}
		if !strings.HasSuffix(f.Name, ".messe-af.yaml") {
			file.Content, file.Encoding = base64.StdEncoding.EncodeToString(content), "base64"
		}
		files = append(files, file)
	}
	return files, nil
}
