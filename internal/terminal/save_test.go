package terminal

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// namesAsBytes serves each file's name as its content, and breaks off in "broken".
type namesAsBytes struct{}

func (namesAsBytes) Do(_ context.Context, _ *ops.Operation, in any) (any, error) {
	f := in.(*requests.File)
	if f.Name == "broken" {
		return new(io.NopCloser(io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF)))), nil
	}
	return new(io.NopCloser(strings.NewReader(f.Name))), nil
}

func TestSaveKeepsEveryNameInItsFolder(t *testing.T) {
	dir, request := t.TempDir(), Request{}
	for _, name := range []string{"broken", "../up.txt", "/up.txt", `..\up.txt`, "..", "", ".hidden", "-rf", "a\x1b[2J\nb", "写真.jpg"} {
		request.Files = append(request.Files, File{Name: name})
	}
	if err := Save(t.Context(), namesAsBytes{}, request, dir); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("the broken download gave %v", err)
	}
	whole := request.Files[1:]
	for _, file := range whole {
		name := filepath.Base(file.Path)
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil || string(data) != file.Name || strings.ContainsAny(name[:1], ".-") || strings.ContainsAny(name, "\x1b\n") {
			t.Errorf("%q was saved as %q, holding %q: %v", file.Name, file.Path, data, err)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) != len(whole) {
		t.Errorf("the folder holds %v", left)
	}
}
