package requests

import (
	"context"
	"errors"
	"io"

	"messrelay/mess"
	"messrelay/relay/internal/files"
	"messrelay/store"
)

// Upload is a file on its way in.
type Upload struct {
	Name    string    `query:"name"`
	Content io.Reader `op:"content"`
}

// Upload stores a file for a later Action.
func (s Service) Upload(ctx context.Context, u Upload) (mess.Attachment, error) {
	return files.Save(ctx, s.Planner.Tenant, u.Name, u.Content)
}

// File names an attachment.
type File struct {
	Ref  string `path:"ref" op:"ref"`
	Name string `path:"name"`
	// Preview asks for the attachment's Preview in its place.
	Preview bool `query:"preview"`
}

// Open returns the bytes of one of a thread's attachments. What it returns can also seek.
func (s Service) Open(ctx context.Context, f File) (io.ReadCloser, error) {
	r, err := s.Find(ctx, f.Ref)
	if err != nil {
		return nil, err
	}
	file, ok := s.view(r).WithWaiting().Attachment(f.Name)
	if !ok {
		return nil, mess.Refuse(mess.NotFound, "%s has no attachment %q; the thread lists those that it has", r.Thread.Ref, f.Name)
	}
	hash := file.SHA256
	if f.Preview {
		hash = file.Preview
	}
	blob, err := s.Store.OpenBlob(ctx, s.Name, hash)
	if errors.Is(err, store.ErrBlobDamaged) {
		return nil, mess.Refuse(mess.NotFound, "%q is damaged: its bytes have changed in the relay's storage; ask for the file again", f.Name)
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil, mess.Refuse(mess.NotFound, "this relay has only the description of %q, not its bytes", f.Name)
	}
	return blob, err
}
