package slack

import (
	"cmp"
	"context"
	"slices"

	api "github.com/slack-go/slack"

	"messrelay/channels"
)

// Say writes in a card's thread. Files cannot carry a key, so they go first:
// a remark that FindRemark sees is then whole.
func (p *Platform) Say(ctx context.Context, post channels.Post, remark channels.Remark) error {
	at := spot{post.Channel, post.ID}
	if remark.OnlyFor != "" {
		if shown, err := p.sayPrivately(ctx, at, remark); shown || err != nil {
			return err
		}
		remark.Mentions = []channels.Mention{{Kind: channels.MentionUser, ID: remark.OnlyFor}}
	}
	// send takes back a message that missed its thread, but a ping or a file would have been seen.
	if len(remark.Files)+len(remark.Mentions) > 0 {
		if _, err := p.api.GetPermalinkContext(ctx, &api.PermalinkParameters{Channel: at.channel, Ts: at.thread}); err != nil {
			return p.failed("find a card in Slack channel "+at.channel, err)
		}
	}

	filesKey, textKey := at.String()+" files "+remark.Key, at.String()+" text "+remark.Key
	if len(remark.Files) > 0 {
		remark.Text = caption(remark)
		if err := p.once(filesKey, func() error { return p.share(ctx, at, remark.Files) }); err != nil {
			return p.failed("upload to Slack channel "+at.channel, err)
		}
	}
	pointer := remark
	pointer.Mentions = slices.DeleteFunc(slices.Clone(remark.Mentions), func(m channels.Mention) bool { return !pingsChannel(m) })
	remark.Mentions = slices.DeleteFunc(slices.Clone(remark.Mentions), pingsChannel)
	err := p.once(textKey, func() error {
		_, err := p.send(ctx, at, renderRemark(remark))
		return err
	})
	if err == nil && len(pointer.Mentions) > 0 && !isDirect(at.channel) {
		err = p.point(ctx, post, pointer)
	}
	if err != nil {
		return p.classify("write in a thread of Slack channel "+at.channel, err)
	}
	p.sent.Remove(filesKey)
	p.sent.Remove(textKey)
	return nil
}

// once runs a step of a remark, unless an earlier attempt finished it.
func (p *Platform) once(key string, step func() error) error {
	if p.sent.Contains(key) {
		return nil
	}
	err := step()
	if err == nil {
		p.sent.Add(key, struct{}{})
	}
	return err
}

func pingsChannel(m channels.Mention) bool {
	return m.Kind == channels.MentionHere || m.Kind == channels.MentionEveryone
}

// point posts a pointer to a card: a message in the channel itself, because @here and
// @channel notify nobody in a thread.
func (p *Platform) point(ctx context.Context, card channels.Post, remark channels.Remark) error {
	self, err := p.identity(ctx)
	if err != nil {
		return err
	}
	ts, err := p.send(ctx, spot{channel: card.Channel}, renderPointer(remark, self.locate(card)))
	if err == nil {
		p.pointers.Add(spot{card.Channel, ts}.String(), card.ID)
	}
	return err
}

// notePointer learns from history of a pointer that an earlier run posted.
func (p *Platform) notePointer(channel string, m message) {
	if self := p.self.Load(); self != nil && m.is(pointerMark, self) {
		p.pointers.Add(spot{channel, m.TS}.String(), m.Metadata.Payload.Card)
	}
}

// sawPerson notes where someone is. A thread that they wrote or clicked in is not empty.
func (p *Platform) sawPerson(user string, at spot) {
	p.present.Add(at.channel+" "+user, dated[spot]{at, p.opts.Clock.Now()})
}

// sayPrivately shows a remark to its one person, if they are sure to see it. Slack shows an
// ephemeral message only to someone who is online, and none in an empty thread.
func (p *Platform) sayPrivately(ctx context.Context, at spot, remark channels.Remark) (shown bool, err error) {
	seen, present := recall(p.opts.Clock, p.present, presenceLife, at.channel+" "+remark.OnlyFor)
	// A direct conversation is private already, and files cannot be ephemeral.
	if !present || isDirect(at.channel) || len(remark.Files) > 0 {
		return false, nil
	}
	if card, _ := p.pointers.Get(seen.String()); seen != at && card != at.thread {
		seen.thread = ""
	}
	err = p.whisper(ctx, seen, remark.OnlyFor, remark)
	return err == nil, p.failed("write to "+remark.OnlyFor+" in Slack channel "+at.channel, except(err, "user_not_in_channel"))
}

// whisper shows a remark to one person.
func (p *Platform) whisper(ctx context.Context, at spot, user string, remark channels.Remark) error {
	_, err := p.api.PostEphemeralContext(ctx, at.channel, user, at.options(renderNotice(remark))...)
	return err
}

// Tell implements channels.Teller.
func (p *Platform) Tell(ctx context.Context, about channels.Reply, text string) error {
	at, remark := spot{about.Channel, about.Root}, channels.Remark{Text: text, OnlyFor: about.Who.ID}
	if shown, err := p.sayPrivately(ctx, at, remark); shown || err != nil {
		return err
	}
	if !about.Direct {
		at.thread = cmp.Or(about.Root, about.ID)
	}
	remark.Text, remark.Mentions = fit(text, Limits().Remark), []channels.Mention{{Kind: channels.MentionUser, ID: about.Who.ID}}
	if _, err := p.send(ctx, at, renderRemark(remark)); err != nil {
		return p.classify("answer in Slack channel "+at.channel, err)
	}
	return nil
}

// Wipe implements channels.Wiper. A Slack thread has no name.
func (p *Platform) Wipe(ctx context.Context, post channels.Post, _ string) error {
	self, err := p.identity(ctx)
	if err != nil {
		return err
	}
	messages, err := p.readAll(ctx, spot{post.Channel, post.ID}, post.ID)
	if err != nil {
		if channels.Classify(err).Kind == channels.CardLost {
			return nil // A card that had replies would have left a mark.
		}
		return err
	}
	for _, m := range messages {
		if m.User != self.User || m.TS == post.ID {
			continue
		}
		// A file outlives its message, and then could not be found again.
		for _, f := range m.Files {
			if err := except(p.api.DeleteFileContext(ctx, f.ID), "file_not_found", "file_deleted"); err != nil {
				return p.failed("delete a file in Slack channel "+post.Channel, err)
			}
		}
		if err := p.Delete(ctx, channels.Post{Channel: post.Channel, ID: m.TS}); err != nil {
			return err
		}
	}
	return nil
}
