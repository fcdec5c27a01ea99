package outbox

import (
	"io"
	"reflect"
	"strings"

	"messrelay/channels"
	"messrelay/internal/markdown"
	"messrelay/mess"
)

// inFull returns what must follow formatted text of which only a part is shown. Code goes in
// a file, where nothing splits or escapes it.
func (q *queue) inFull(ref mess.Ref, all, shown []markdown.Block) (text string, file []channels.Upload) {
	text = channels.PlainText(all)
	if q.platform.Limits().Upload == 0 || !channels.HoldsCode(all...) {
		return text, nil
	}
	name, last := string(ref)+".txt", len(all)-1
	code, endsInCode := all[last].(markdown.Code)
	if endsInCode && !channels.HoldsCode(all[:last]...) && len(shown) > last && reflect.DeepEqual(shown[:last], all[:last]) {
		// Only the code is missing, so the file can be run or applied as it is.
		if text = code.Text + "\n"; code.IsDiff() {
			name = string(ref) + ".diff"
		}
	}
	return "", []channels.Upload{textFile(name, text)}
}

func textFile(name, text string) channels.Upload {
	return channels.Upload{
		Name: name, MIME: "text/plain", Size: int64(len(text)),
		Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil },
	}
}
