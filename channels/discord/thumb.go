package discord

import (
	"context"
	"net/url"
	"strconv"
	"strings"

	"github.com/bwmarrin/discordgo"

	"messrelay/channels"
)

// thumbOf reads 👍 and 👎 in any skin tone. A server's own emoji has a name in letters.
func thumbOf(emoji discordgo.Emoji) (up, isThumb bool) {
	up = strings.HasPrefix(emoji.Name, "👍")
	return up, up || strings.HasPrefix(emoji.Name, "👎")
}

// reactionAdded is a gateway event. Only a server's names the member.
type reactionAdded struct {
	User    string          `json:"user_id"`
	Channel string          `json:"channel_id"`
	Message string          `json:"message_id"`
	Author  string          `json:"message_author_id"`
	Member  *member         `json:"member"`
	Emoji   discordgo.Emoji `json:"emoji"`
}

func (e *events) vote(r reactionAdded) error {
	up, isThumb := thumbOf(r.Emoji)
	bot, err := e.self(e.ctx)
	if err != nil || !isThumb || r.User == bot || r.Author != "" && r.Author != bot || r.Member != nil && r.Member.User.Bot {
		return err
	}
	in, err := e.room(e.ctx, r.Channel)
	if err != nil {
		return err
	}
	who := channels.Person{ID: r.User, Name: in.partner}
	if r.Member != nil {
		who = personOf(r.Member.User, r.Member)
	}
	return e.handler.Vote(e.ctx, channels.Thumb{Origin: in.origin(), On: r.Message, Who: who, Up: up})
}

// reaction counts those who put one emoji on a message.
type reaction struct {
	Emoji  discordgo.Emoji             `json:"emoji"`
	Counts struct{ Normal, Burst int } `json:"count_details"`
}

// Thumbs implements channels.ThumbReader.
func (p *Platform) Thumbs(ctx context.Context, post channels.Post) ([]channels.Thumb, error) {
	in, err := p.room(ctx, post.Channel)
	if err != nil {
		return nil, err
	}
	holder := in.holder(post.ID)
	card, err := p.message(ctx, holder, post.ID)
	if err != nil {
		return nil, in.orCardLost(err)
	}
	var thumbs []channels.Thumb
	for _, r := range card.Reactions {
		up, isThumb := thumbOf(r.Emoji)
		// Discord lists super reactions apart, as type 1.
		for kind, count := range []int{r.Counts.Normal, r.Counts.Burst} {
			if !isThumb || count == 0 {
				continue
			}
			people, err := p.reactors(ctx, channelURL(holder, "messages", post.ID, "reactions", r.Emoji.Name), kind)
			if err != nil {
				return nil, in.orCardLost(err)
			}
			for _, who := range people {
				thumbs = append(thumbs, channels.Thumb{Origin: in.origin(), On: post.ID, Who: who, Up: up})
			}
		}
	}
	return thumbs, nil
}

func (p *Platform) reactors(ctx context.Context, endpoint string, kind int) (people []channels.Person, err error) {
	query := url.Values{"type": {strconv.Itoa(kind)}, "limit": {strconv.Itoa(pageSize)}}
	for {
		users, err := get[[]discordgo.User](ctx, p.api, endpoint+"?"+query.Encode())
		for _, user := range users {
			if query.Set("after", user.ID); !user.Bot {
				people = append(people, personOf(user, nil))
			}
		}
		if len(users) < pageSize {
			return people, err
		}
	}
}
