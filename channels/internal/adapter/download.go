package adapter

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"net/http"
	"path"
	"strings"
)

// MaxRedirects is how many a download follows.
const MaxRedirects = 5

const (
	sniffLength = 512
	// maxSignInPage is more than a sign-in page weighs.
	maxSignInPage = 2 << 20
)

// ErrWebPage is a sign-in page, or a proxy's, in place of a file.
var ErrWebPage = errors.New("a web page came in place of the file")

// OpenFile returns the body of a successful answer, once it has read enough to tell
// that it is the file. People may send HTML too, so a page passes if it has the size
// that the file should have or, where that is unknown, a page's name. After an error
// the body is closed.
func OpenFile(resp *http.Response, name string, size int64) (io.ReadCloser, error) {
	head, err := vet(resp, name, size)
	if err != nil {
		resp.Body.Close()
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(head), resp.Body), resp.Body}, nil
}

func vet(resp *http.Response, name string, size int64) (head []byte, err error) {
	if head, err = io.ReadAll(io.LimitReader(resp.Body, sniffLength)); err != nil {
		return nil, err
	}
	if !isHTML(http.DetectContentType(head)) && !isHTML(resp.Header.Get("Content-Type")) {
		return head, nil
	}
	rest, err := io.ReadAll(io.LimitReader(resp.Body, maxSignInPage))
	if err != nil {
		return nil, err
	}
	head = append(head, rest...)
	if len(rest) == maxSignInPage || int64(len(head)) == size || size == 0 && isHTML(mime.TypeByExtension(path.Ext(name))) {
		return head, nil
	}
	return nil, ErrWebPage
}

func isHTML(contentType string) bool { return strings.HasPrefix(contentType, "text/html") }
