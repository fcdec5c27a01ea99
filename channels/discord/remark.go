package discord

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"time"

	"github.com/bwmarrin/discordgo"
	lru "github.com/hashicorp/golang-lru/v2"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
)

// remarkLog recognises remarks by what they say. A Discord message has no hidden
// place for a key, and history does not return its nonce.
type remarkLog struct {
	// sent holds the gist of each remark that this process has tried to send.
	sent *lru.Cache[string, gist]
	// owners holds the remark behind each message ID, so that two remarks with the
	// same words are told apart.
	owners *lru.Cache[string, string]
	// unconfirmed holds the remarks that were asked for before their words were known,
	// as after a restart, and since when they may stand. Say looks for them first.
	unconfirmed *lru.Cache[string, time.Time]
}

type gist struct {
	text      [sha256.Size]byte
	fileBytes int64
}

func gistOfSent(m outgoing, files []channels.Upload) gist {
	g := gist{text: sha256.Sum256([]byte(m.Content))}
	for _, file := range files {
		g.fileBytes += file.Size
	}
	return g
}

func (m message) gist() gist {
	g := gist{text: sha256.Sum256([]byte(m.Text))}
	for _, file := range m.Attachments {
		g.fileBytes += file.Size
	}
	return g
}

func remarkName(post channels.Post, key string) string { return "remark " + post.ID + " " + key }

// Say implements channels.Platform.
func (p *Platform) Say(ctx context.Context, post channels.Post, remark channels.Remark) error {
	in, err := p.room(ctx, post.Channel)
	if err != nil {
		return err
	}
	key, m := cmp.Or(remark.Key, rand.Text()), renderRemark(remark)
	name := remarkName(post, key)
	p.remarks.sent.Add(name, gistOfSent(m, remark.Files))
	if since, asked := p.remarks.unconfirmed.Get(name); asked {
		if found, err := p.FindRemark(ctx, post, key, since); found || err != nil {
			return err
		}
	}
	// In a thread, @here and @everyone reach only those who have joined it.
	post.Thread = p.threadOf(in, post)
	beside := post
	if len(m.Pings.Parse) > 0 && !in.isForum() {
		beside.Thread = ""
	}
	id, err := p.writeUnder(ctx, in, beside, name, m, remark.Files)
	if hasCode(err, codeNoHistory) && beside != post {
		id, err = p.writeUnder(ctx, in, post, name, m, remark.Files)
	}
	if err != nil {
		return p.explain(ctx, in, err)
	}
	p.remarks.owners.Add(id, name)
	return nil
}

// Tell implements channels.Teller. Only the answer to a click can be private.
func (p *Platform) Tell(ctx context.Context, about channels.Reply, text string) error {
	m := renderRemark(channels.Remark{Text: cut(text, Limits().Remark), OnlyFor: about.Who.ID})
	_, err := p.createMessage(ctx, about.In, "tell "+about.ID, m, nil)
	return err
}

// writeUnder writes in the card's thread, or else in a reply to the card.
func (p *Platform) writeUnder(ctx context.Context, in room, post channels.Post, name string, m outgoing, files []channels.Upload) (id string, err error) {
	if thread := post.Thread; thread != "" {
		err = p.reopening(ctx, thread, func() (err error) {
			id, err = p.createMessage(ctx, thread, name, m, files)
			return err
		})
		if in.isForum() && hasCode(err, codeUnknownChannel) {
			return "", errCardLost()
		}
		closed := hasCode(err, codeUnknownChannel, codeLocked, codeTooManyThreads, codeNoPermission, codeNoAccess)
		if !closed || in.isForum() {
			return id, err
		}
	}
	m.Reference = &discordgo.MessageReference{MessageID: post.ID}
	id, err = p.createMessage(ctx, in.id, name, m, files)
	if refused, ok := errors.AsType[*refusal](err); ok && refused.lostReference {
		return "", errCardLost()
	}
	return id, err
}

// FindRemark implements channels.Historian. A remark that this process has not tried
// to send is reported missing, and Say then leaves it out if it is there.
func (p *Platform) FindRemark(ctx context.Context, post channels.Post, key string, since time.Time) (bool, error) {
	name := remarkName(post, key)
	want, known := p.remarks.sent.Get(name)
	if !known {
		p.remarks.unconfirmed.Add(name, since)
		return false, nil
	}
	in, bot, err := p.roomAndBot(ctx, post.Channel)
	if err != nil {
		return false, err
	}
	start := idBefore(since)
	messages, _, err := p.conversation(ctx, in, bot, post.ID, cursor{start, start})
	if err != nil {
		return false, err
	}
	for _, m := range messages {
		if m.Author.ID == bot && m.gist() == want {
			if owner := adapter.GetOrAdd(p.remarks.owners, m.ID, name); owner == name {
				return true, nil
			}
		}
	}
	if len(messages) == 0 {
		return false, p.checkHistory(ctx, in)
	}
	return false, nil
}
