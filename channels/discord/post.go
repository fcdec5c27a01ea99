package discord

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"

	"github.com/bwmarrin/discordgo"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
)

// PostCard implements channels.Platform.
func (p *Platform) PostCard(ctx context.Context, channel string, card channels.Card) (channels.Post, error) {
	in, err := p.room(ctx, channel)
	if err != nil {
		return channels.Post{}, err
	}
	var id string
	if in.isForum() {
		id, err = p.createForumPost(ctx, in, card)
	} else {
		id, err = p.createMessage(ctx, channel, "card "+cmp.Or(card.Key, rand.Text()), renderCard(card), card.Files)
	}
	if err != nil {
		return channels.Post{}, p.explain(ctx, in, err)
	}
	p.underBot.Add(id, true) // in case a person opens a thread on it
	return in.post(id), nil
}

func (p *Platform) createForumPost(ctx context.Context, forum room, card channels.Card) (string, error) {
	post := struct {
		threadStart
		Tags    []string `json:"applied_tags,omitempty"`
		Message outgoing `json:"message"`
	}{newThread(card.Title), forum.tags, renderCard(card)}
	files, err := post.Message.attach(card.Files)
	if err != nil {
		return "", err
	}
	return p.api.create(ctx, channelURL(forum.id, "threads"), post, files)
}

// createMessage posts under a nonce made from key, so that a repeat within a
// few minutes returns the first message instead of making another.
func (p *Platform) createMessage(ctx context.Context, channel, key string, m outgoing, uploads []channels.Upload) (string, error) {
	const nonceBytes, foreseenDeletions = 12, 3
	for generation := 0; ; generation++ {
		files, err := m.attach(uploads)
		if err != nil {
			return "", err
		}
		if generation == foreseenDeletions {
			key = rand.Text()
		}
		sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %d", channel, key, generation))
		m.Nonce, m.EnforceNonce = hex.EncodeToString(sum[:nonceBytes]), true
		id, err := p.api.create(ctx, channelURL(channel, "messages"), m, files)
		// The nonce of a deleted message stays taken: go on to the next.
		if !hasCode(err, codeUnknownMessage) || generation == foreseenDeletions {
			return id, err
		}
	}
}

// attachmentSlot ties a part of a multipart request to its message.
type attachmentSlot struct {
	ID       string `json:"id"`
	Filename string `json:"filename"`
}

// attach reads the uploads, and lists them in the message.
func (m *outgoing) attach(uploads []channels.Upload) ([]*discordgo.File, error) {
	if len(uploads) > maxFiles {
		return nil, adapter.Fail(channels.Rejected, "Discord takes %d files in a message, not %d", maxFiles, len(uploads))
	}
	m.Attachments = nil
	var files []*discordgo.File
	room := Limits().Upload
	for i, upload := range uploads {
		data, err := readUpload(upload, room+1)
		if err != nil {
			return nil, adapter.Fail(channels.Temporary, "reading %q for upload: %v", upload.Name, err)
		}
		if room -= int64(len(data)); room < 0 {
			return nil, adapter.Fail(channels.Rejected, "Discord takes %d MiB of files in a message", Limits().Upload>>20)
		}
		name := label(upload.Name, 255, "file")
		m.Attachments = append(m.Attachments, attachmentSlot{fmt.Sprint(i), name})
		files = append(files, &discordgo.File{Name: name, ContentType: label(upload.MIME, 255, ""), Reader: bytes.NewReader(data)})
	}
	return files, nil
}

func readUpload(upload channels.Upload, limit int64) ([]byte, error) {
	file, err := upload.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

// EditCard implements channels.Platform.
func (p *Platform) EditCard(ctx context.Context, post channels.Post, card channels.Card) error {
	in, err := p.room(ctx, post.Channel)
	if err != nil {
		return err
	}
	holder := in.holder(post.ID)
	err = p.reopening(ctx, holder, func() error {
		return p.api.send(ctx, http.MethodPatch, channelURL(holder, "messages", post.ID), renderEdit(card))
	})
	return p.explain(ctx, in, in.orCardLost(err))
}

func renderEdit(card channels.Card) outgoing {
	edit := renderCard(card)
	edit.Pings = silent("").Pings
	return edit
}

// Delete implements channels.Historian.
func (p *Platform) Delete(ctx context.Context, post channels.Post) error {
	in, err := p.room(ctx, post.Channel)
	if err != nil {
		return except(err, codeUnknownChannel)
	}
	if err := p.deleteMessage(ctx, in.holder(post.ID), post.ID); err != nil {
		return err
	}
	// The thread outlives its card, and deleting it would take Manage Threads.
	return p.Archive(ctx, post)
}

func (p *Platform) deleteMessage(ctx context.Context, channel, id string) error {
	return except(p.reopening(ctx, channel, func() error {
		return p.api.send(ctx, http.MethodDelete, channelURL(channel, "messages", id), nil)
	}), codeUnknownMessage, codeUnknownChannel)
}

var emoji = map[channels.Reaction]string{channels.Received: "👍", channels.Completed: "✅", channels.Troubled: "⚠️"}

// React implements channels.Reactor.
func (p *Platform) React(ctx context.Context, _ channels.Post, reply channels.Spot, with channels.Reaction) error {
	err := p.reopening(ctx, reply.In, func() error {
		return p.api.send(ctx, http.MethodPut, discordgo.EndpointMessageReaction(reply.In, reply.ID, emoji[with], "@me"), nil)
	})
	if hasCode(err, codeNoPermission, codeNoHistory, codeLocked, codeTooManyThreads) {
		// Waiting for the operator would hold up the conversation behind a mere mark.
		return adapter.Fail(channels.Rejected, "the bot may not react there: %v", err)
	}
	return except(err, codeUnknownMessage, codeUnknownChannel)
}
