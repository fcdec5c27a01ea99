package telegram

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"image"
	_ "image/jpeg" // These two go as photos.
	_ "image/png"
	"io"
	"net/http"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
)

// upload sends a file under its name, in a message that has no words yet.
func (p *Platform) upload(ctx context.Context, at place, m message, file channels.Upload) (*gotgbot.Message, error) {
	content, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	var head bytes.Buffer
	size, format, err := image.DecodeConfig(io.TeeReader(content, &head))
	isPhoto := err == nil && (format == "jpeg" || format == "png") && fitsAPhoto(size, file.Size)
	whole := gotgbot.InputFileByReader(clean(file.Name), io.MultiReader(&head, content))
	m.add(limits.Cut(file.Name, limits.Title))
	m.finish(nil)
	return call(ctx, p, func(ctx context.Context) (*gotgbot.Message, error) {
		if isPhoto {
			return p.rememberSent(p.bot.SendPhotoWithContext(ctx, at.chat, whole, &gotgbot.SendPhotoOpts{
				MessageThreadId: at.topic, ReplyParameters: m.reply(), Caption: string(m.words), CaptionEntities: m.entities,
			}))
		}
		return p.rememberSent(p.bot.SendDocumentWithContext(ctx, at.chat, whole, &gotgbot.SendDocumentOpts{
			MessageThreadId: at.topic, ReplyParameters: m.reply(), Caption: string(m.words), CaptionEntities: m.entities,
		}))
	})
}

func fitsAPhoto(size image.Config, bytes int64) bool {
	const mostBytes, longestSides, widestRatio = 10_000_000, 10_000, 20
	return bytes <= mostBytes && size.Width+size.Height <= longestSides && max(size.Width, size.Height) <= widestRatio*min(size.Width, size.Height)
}

// Download implements channels.Platform. A file's Source is its ID, which never expires.
func (p *Platform) Download(ctx context.Context, file channels.File) (io.ReadCloser, error) {
	found, err := call(ctx, p, func(ctx context.Context) (*gotgbot.File, error) {
		return p.bot.GetFileWithContext(ctx, file.Source, nil)
	})
	if err != nil {
		return nil, err
	}
	resp, err := call(ctx, p, func(ctx context.Context) (*http.Response, error) { //nolint:bodyclose // OpenFile takes it over.
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, found.URL(p.bot, nil), nil)
		if err != nil {
			return nil, err
		}
		resp, err := p.http.Do(req)
		if err != nil || resp.StatusCode == http.StatusOK {
			return resp, err
		}
		defer resp.Body.Close()
		return nil, downloadError(resp)
	})
	if err != nil {
		return nil, err
	}
	body, err := adapter.OpenFile(resp, file.Name, found.FileSize)
	if err != nil {
		return nil, adapter.Fail(channels.Temporary, "cannot download from Telegram: %v", err)
	}
	return body, nil
}

// downloadError keeps only a rate limit apart. After any other failure, the next try gets a new link.
func downloadError(resp *http.Response) error {
	if resp.StatusCode != http.StatusTooManyRequests {
		return errors.New("the download got " + resp.Status)
	}
	var answer gotgbot.Response
	_ = json.NewDecoder(resp.Body).Decode(&answer) // Without it, the usual pause applies.
	return &gotgbot.TelegramError{Code: resp.StatusCode, ResponseParams: answer.Parameters}
}
