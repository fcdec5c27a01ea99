package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/files"
	"messrelay/templates"
)

// downloads is what became of an event's files.
type downloads struct {
	files  []mess.Attachment
	losses []loss
}

// loss is a file that we could not take, in words for its sender and the agent.
type loss struct {
	notice   templates.Notice
	detail   templates.Detail
	forAgent string
}

const (
	downloadTries   = 5
	firstPause      = 500 * time.Millisecond
	offlinePause    = 5 * time.Second
	downloadTimeout = 10 * time.Minute
)

// download fails only if the fault is ours, so that the event is kept.
func (d *destination) download(remote []remoteFile) (downloads, error) {
	var got downloads
	limits := d.planner.Config.Limits
	for i, f := range remote {
		lose := func(notice templates.Notice, limit, why string) {
			got.losses = append(got.losses, loss{notice, templates.Detail{Text: f.Name, Limit: limit}, fmt.Sprintf("%s was not received: %s.", f.Name, why)})
		}
		if i >= mess.MaxFiles {
			lose(templates.TooManyFiles, strconv.Itoa(mess.MaxFiles), "a message may have "+strconv.Itoa(mess.MaxFiles)+" files")
			continue
		}
		file, err := d.fetchFile(channels.File(f))
		_, theirs := errors.AsType[*channels.Error](err)
		switch {
		case d.ctx.Err() != nil:
			return got, d.ctx.Err()
		case err == nil:
			got.files = append(got.files, d.withPreview(file, f))
		case errors.Is(err, files.ErrTooBig):
			lose(templates.FileTooBig, files.Size(d.largestFile()), "it is over the limit of "+files.Size(d.largestFile()))
		case errors.Is(err, files.ErrStorageFull):
			lose(templates.StorageFull, files.Size(limits.Storage), "the storage for files ("+files.Size(limits.Storage)+") is full")
		case theirs:
			d.planner.Log.Error("cannot download a file", "destination", d.at.Name, "problem", err)
			lose(templates.FileFailed, "", "it could not be downloaded ("+err.Error()+")")
		default:
			return got, err
		}
	}
	return got, nil
}

func (d *destination) largestFile() int64 {
	ours := d.planner.Config.Limits.Attachment
	return min(ours, cmp.Or(d.at.Link.Platform.Limits().Download, ours))
}

// fetchFile returns a *channels.Error if the platform is at fault.
func (d *destination) fetchFile(f channels.File) (mess.Attachment, error) {
	if f.Size > d.largestFile() {
		return mess.Attachment{}, files.ErrTooBig
	}
	pause := firstPause
	for try := 1; ; {
		file, err := d.fetchOnce(f)
		failure, theirs := errors.AsType[*channels.Error](err)
		switch {
		case !theirs || d.ctx.Err() != nil || failure.Kind == channels.Rejected:
			return file, err
		case failure.Kind == channels.RateLimited:
			d.sleep(max(failure.RetryAfter, pause))
		case channels.MayMend(failure) && !d.at.Status().Online:
			// A machine without a network has learnt nothing about the file.
			d.sleep(offlinePause)
		case try == downloadTries:
			return file, err
		default:
			d.sleep(pause)
			try, pause = try+1, 2*pause
		}
	}
}

func (d *destination) fetchOnce(f channels.File) (mess.Attachment, error) {
	ctx, cancel := context.WithTimeout(d.ctx, downloadTimeout)
	defer cancel()
	body, err := d.at.Link.Platform.Download(ctx, f)
	if err != nil {
		return mess.Attachment{}, channels.Classify(err)
	}
	defer func() { _ = body.Close() }()
	return files.Save(d.ctx, d.planner.Tenant, f.Name, platformReader{body})
}

// platformReader tells a download that breaks off from a disk that fails.
type platformReader struct{ io.Reader }

func (r platformReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = &channels.Error{Kind: channels.Temporary, Message: "the download broke off"}
	}
	return n, err
}

// withPreview keeps the platform's thumbnail of an image that models cannot read.
func (d *destination) withPreview(file mess.Attachment, f remoteFile) mess.Attachment {
	if file.Kind() != "image" || mess.IsWebImage(file.MIME) || f.Thumbnail == "" {
		return file
	}
	if thumbnail, err := d.fetchFile(channels.File{Name: f.Name, Source: f.Thumbnail}); err == nil && mess.IsWebImage(thumbnail.MIME) {
		file.Preview = thumbnail.SHA256
	}
	return file
}
