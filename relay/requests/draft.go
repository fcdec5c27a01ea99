package requests

import (
	"context"
	"encoding/base64"
	"errors"
	"io"

	"messrelay/mess"
	"messrelay/relay/internal/files"
	"messrelay/relay/internal/planner"
)

// draft is a message whose inline files have been stored.
type draft struct {
	items []mess.Item
	files []mess.Attachment
}

func (b *batch) draft(ctx context.Context, items []mess.Item) (draft, error) {
	var inline []mess.Inline
	_, _ = mess.ReplaceInline(items, func(file mess.Inline) (mess.Value, error) { // It fails only if this does.
		inline = append(inline, file)
		return mess.Value{}, nil
	})
	if len(inline) > mess.MaxFiles {
		return draft{}, errTooManyFiles
	}
	d := draft{items: items}
	for _, file := range inline {
		saved, err := files.Save(ctx, b.Planner.Tenant, file.Name, file.Open())
		if _, corrupt := errors.AsType[base64.CorruptInputError](err); corrupt || errors.Is(err, io.ErrUnexpectedEOF) {
			err = mess.Refuse(mess.Invalid, "a data URI is not valid base64; encode the whole file again")
		}
		if err != nil {
			return draft{}, err
		}
		d.files = append(d.files, saved)
	}
	return d, nil
}

// attachTo returns the thread with the draft's files, and the items that name them.
func (d draft) attachTo(t mess.Thread) (mess.Thread, []mess.Item) {
	return planner.Attach(t, d.items, d.files)
}
