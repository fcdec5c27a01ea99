// Package files takes attachments into the store, within a tenant's limits,
// and judges what they are by their bytes.
package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gabriel-vasile/mimetype"

	"messrelay/mess"
	"messrelay/relay/internal/tenant"
	"messrelay/store"
)

// The limits that a file can meet. The errors that wrap them are Refusals too.
var (
	ErrTooBig      = errors.New("the file is too big")
	ErrStorageFull = errors.New("the storage for files is full")
)

// Save streams a file into the store.
func Save(ctx context.Context, t *tenant.Tenant, name string, content io.Reader) (mess.Attachment, error) {
	usage, err := t.Store.Usage(ctx, t.Name)
	if err != nil {
		return mess.Attachment{}, err
	}
	limits := t.Config.Limits
	bounded := &boundedReader{content, limits.Attachment, TooBig(t)}
	full := fmt.Errorf("%w: %w", ErrStorageFull, mess.Refuse(mess.OverLimit, "this tenant may keep %s; raise limits.storage", Size(limits.Storage)))
	// This only stops a hopeless file early. Others may take the room meanwhile.
	if free := limits.Storage - usage.BlobBytes; free < limits.Attachment {
		bounded.left, bounded.over = free, full
	}
	hash, _, err := t.Store.PutBlob(ctx, t.Name, store.QuotaReader{Reader: bounded, Quota: limits.Storage})
	if errors.Is(err, store.ErrNoRoom) {
		err = full
	}
	if err != nil {
		return mess.Attachment{}, err
	}
	return describe(ctx, t, name, hash)
}

// Reuse is Save for a file that was stored earlier, which retention then spares.
func Reuse(ctx context.Context, t *tenant.Tenant, name, hash string) (mess.Attachment, error) {
	err := t.Store.RenewBlob(ctx, t.Name, hash)
	if errors.Is(err, store.ErrNotFound) {
		err = mess.Refuse(mess.NotFound, "a file has not been uploaded; upload it, and send what that returns")
	}
	if err != nil {
		return mess.Attachment{}, err
	}
	return describe(ctx, t, name, hash)
}

// TooBig is the error for a file over the tenant's limit.
func TooBig(t *tenant.Tenant) error {
	return fmt.Errorf("%w: %w", ErrTooBig,
		mess.Refuse(mess.OverLimit, "the limit is %s; send a smaller one, or raise limits.attachment", Size(t.Config.Limits.Attachment)))
}

// describe looks at a stored file. Nothing that its sender claimed is believed.
func describe(ctx context.Context, t *tenant.Tenant, name, hash string) (mess.Attachment, error) {
	blob, err := t.Store.OpenBlob(ctx, t.Name, hash)
	if err != nil {
		return mess.Attachment{}, err
	}
	defer func() { _ = blob.Close() }()
	kind, err := mimetype.DetectReader(blob)
	if err != nil {
		return mess.Attachment{}, err
	}
	size, err := blob.Seek(0, io.SeekEnd)
	file := mess.Attachment{SHA256: hash, Size: size}
	file.MIME, _, _ = strings.Cut(kind.String(), ";")
	if parent := kind.Parent(); parent != nil && parent.Is("image/png") {
		kind, file.MIME = parent, parent.String() // Whatever shows a PNG shows an animated one.
	}
	file.Name = fitExtension(path.Base(strings.ReplaceAll(name, `\`, "/")), kind.Extension(), file.Kind() != "file")
	return file, err
}

var (
	// A name such as "Scan 1.2 final" has no extension.
	extension       = regexp.MustCompile(`\.[0-9]*[A-Za-z][\w+-]*$`)
	imageExtensions = []string{".jpg", ".jpeg", ".png", ".gif", ".webp", ".heic"}
	longExtensions  = map[string]string{".jpg": ".jpeg", ".tif": ".tiff"}
)

// fitExtension makes a name agree with a file's bytes. Those cannot tell notes.md
// from notes.txt, but a HEIC photo must not stay photo.png.
func fitExtension(name, detected string, isMedia bool) string {
	given := extension.FindString(name)
	switch lower := strings.ToLower(given); {
	case cmp.Or(longExtensions[lower], lower) == cmp.Or(longExtensions[detected], detected):
	case isMedia || given == "" || slices.Contains(imageExtensions, lower):
		return strings.TrimSuffix(name, given) + detected
	}
	return name
}

// Size puts a number of bytes in words.
func Size(bytes int64) string {
	for _, unit := range []struct {
		name string
		size int64
	}{{"GiB", 1 << 30}, {"MiB", 1 << 20}, {"KiB", 1 << 10}} {
		if bytes >= unit.size {
			return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(bytes)/float64(unit.size)), ".0") + " " + unit.name
		}
	}
	return fmt.Sprintf("%d bytes", bytes)
}

type boundedReader struct {
	io.Reader
	left int64
	over error
}

func (b *boundedReader) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if b.left -= int64(n); b.left < 0 {
		return 0, b.over
	}
	return n, err
}
