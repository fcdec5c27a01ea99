package mirror

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"

	"messrelay/internal/media"
	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

const (
	// maxRemoteAttachment stays clear of the size at which GitHub refuses a blob.
	maxRemoteAttachment = 25 << 20
	copySide            = 1568
	maxCopies           = 16
)

// maxAttachment is the size past which the tree gets only a description, or zero.
func (m *Mirror) maxAttachment() int64 {
	if m.Remote {
		return maxRemoteAttachment
	}
	return 0
}

// encoder turns records into files. The zero value is ready.
type encoder struct {
	// copies spares scaling a photo again each time that its thread changes.
	copies map[scaling][]byte
}

type scaling struct {
	sha256   string
	maxBytes int
}

// encode writes a record's thread under a name. It fills in o's functions.
func (e *encoder) encode(ctx context.Context, l *planner.Planner, r store.Record, name mess.Ref, o mess.EncodeOptions) (mess.Encoded, error) {
	t := r.Thread
	t.Ref = name
	// Origin keeps other relays from announcing it too.
	if t.Origin == "" && (len(r.Deliveries) > 0 || !r.Imported && len(l.Destinations) > 0) {
		t.Origin = l.Store.ID()
	}
	if t.Erasures() > 0 {
		clear(e.copies)
	}
	o.Cards = cardsOf(l, r)
	o.Read = func(a mess.Attachment) ([]byte, error) { return readBlob(ctx, l, a.SHA256) }
	o.Scale = func(photo mess.Attachment, maxBytes int) ([]byte, error) {
		return e.scale(ctx, l, scaling{cmp.Or(photo.Preview, photo.SHA256), maxBytes})
	}
	return mess.EncodeThread(t, o)
}

func (e *encoder) scale(ctx context.Context, l *planner.Planner, s scaling) ([]byte, error) {
	if data, ok := e.copies[s]; ok {
		return data, nil
	}
	data, err := readBlob(ctx, l, s.sha256)
	if err != nil {
		return nil, err
	}
	if e.copies == nil || len(e.copies) >= maxCopies {
		e.copies = map[scaling][]byte{}
	}
	fitted, _ := media.Fit(data, media.Bounds{Side: copySide, Bytes: s.maxBytes}) // What cannot be scaled goes without a copy.
	e.copies[s] = fitted.Data
	return fitted.Data, nil
}

// readBlob fails with fs.ErrNotExist for an attachment that is only described.
func readBlob(ctx context.Context, l *planner.Planner, sha256 string) ([]byte, error) {
	blob, err := l.Store.OpenBlob(ctx, l.Name, sha256)
	if errors.Is(err, store.ErrNotFound) {
		return nil, fs.ErrNotExist
	}
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(blob)
	return data, errors.Join(err, blob.Close())
}
