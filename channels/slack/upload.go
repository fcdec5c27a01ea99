package slack

import (
	"context"
	"fmt"
	"strings"

	api "github.com/slack-go/slack"

	"messrelay/channels"
)

const fileNameWidth = 200

// caption is a remark's text, naming any file that would otherwise leave no trace.
func caption(remark channels.Remark) string {
	text := remark.Text
	for _, file := range remark.Files {
		if file.Size == 0 || blank(remark.Text) {
			text += fmt.Sprintf("\n%s (%d B)", fit(file.Name, fileNameWidth), file.Size)
		}
	}
	return strings.TrimSpace(text)
}

// share shows files in a thread, all at once or not at all. Slack takes no empty file.
func (p *Platform) share(ctx context.Context, at spot, files []channels.Upload) error {
	var staged []api.FileSummary
	for _, file := range files {
		if file.Size == 0 {
			continue
		}
		summary, err := p.stage(ctx, file)
		if err != nil {
			return err
		}
		staged = append(staged, summary)
	}
	if len(staged) == 0 {
		return nil
	}
	_, err := p.api.CompleteUploadExternalContext(ctx, api.CompleteUploadExternalParameters{
		Files: staged, Channel: at.channel, ThreadTimestamp: at.thread,
	})
	return err
}

func (p *Platform) stage(ctx context.Context, file channels.Upload) (api.FileSummary, error) {
	name := fit(file.Name, fileNameWidth)
	content, err := file.Open()
	if err != nil {
		return api.FileSummary{}, &channels.Error{Kind: channels.Temporary, Message: fmt.Sprintf("cannot read %q to upload it: %v", name, err)}
	}
	defer content.Close()

	slot, err := p.api.GetUploadURLExternalContext(ctx, api.GetUploadURLExternalParameters{FileName: name, FileSize: int(file.Size)})
	if err != nil {
		return api.FileSummary{}, err
	}
	err = p.api.UploadToURL(ctx, api.UploadToURLParameters{UploadURL: slot.UploadURL, Filename: name, Reader: content})
	return api.FileSummary{ID: slot.FileID, Title: name}, err
}
