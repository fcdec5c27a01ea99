package discord

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"

	"messrelay/channels"
)

const (
	// answerTimeout bounds an answer, with its retries.
	answerTimeout = 10 * time.Second
	// answerWindow is how long Discord takes a first answer.
	answerWindow = 3 * time.Second
)

var _ channels.Answerer = (*Platform)(nil)

// interaction is a click, a submitted form or a command. discordgo's type
// loses the whole event to a component that it does not know.
type interaction struct {
	ID        string                    `json:"id"`
	AppID     string                    `json:"application_id"`
	Token     string                    `json:"token"`
	Type      discordgo.InteractionType `json:"type"`
	GuildID   string                    `json:"guild_id"`
	ChannelID string                    `json:"channel_id"`
	Channel   *discordgo.Channel        `json:"channel"`
	Member    *member                   `json:"member"`
	User      discordgo.User            `json:"user"`
	Data      interactionData           `json:"data"`
	Message   struct {
		ID string `json:"id"`
	} `json:"message"`
}

type interactionData struct {
	Name     string   `json:"name"`
	CustomID string   `json:"custom_id"`
	Values   []string `json:"values"`
	Options  []struct {
		Value string `json:"value"`
	} `json:"options"`
	Components []component `json:"components"`
	Resolved   struct {
		Attachments map[string]attachment `json:"attachments"`
	} `json:"resolved"`
}

// answer is a form, a private message or, with neither, a bare acknowledgement.
type answer struct {
	form    *modal
	message *outgoing
	// given is set if the card's edit has answered already.
	given bool
}

func notice(text string) answer {
	if text = escape(cut(text, maxContent)); text == "" {
		return answer{}
	}
	message := silent(text)
	return answer{message: &message}
}

func (e *events) interact(i interaction) {
	var err error
	switch i.Type {
	case discordgo.InteractionMessageComponent, discordgo.InteractionModalSubmit:
		err = e.onControl(i)
	case discordgo.InteractionApplicationCommand:
		err = e.onCommand(i)
	}
	if err != nil {
		e.log.Warn("a Discord interaction was not answered", "cause", err)
	}
}

// onControl never defers, since Discord shows a deferral as success. If storing
// takes over three seconds, the person sees a failure and can try again.
func (e *events) onControl(i interaction) error {
	a, err := e.act(i)
	switch {
	case err == nil:
		return e.answer(i, a)
	case i.Type == discordgo.InteractionModalSubmit:
		return err // Any answer would close the form, with all that is in it.
	}
	return e.answer(i, e.failed(i, err))
}

func (e *events) act(i interaction) (answer, error) {
	where, err := e.originOf(i)
	if err != nil {
		return answer{}, err
	}
	control, opener := splitFormID(i.Data.CustomID)
	if len(i.Data.Values) > 0 {
		control = i.Data.Values[0]
	}
	card, choice, ours := channels.ParseControlID(control)
	if !ours {
		return notice(e.word(i, channels.UnknownControl)), nil
	}
	click := channels.Click{ID: cmp.Or(opener, i.ID), Origin: where, Card: card, On: i.Message.ID, Token: i.ID + " " + i.Token, Choice: choice, Who: i.person()}
	if click.Submitted = i.Type == discordgo.InteractionModalSubmit; click.Submitted {
		readForm(&click, i.Data)
	}
	response, err := e.handler.Act(e.ctx, click)
	if response.Form != nil {
		return answer{form: new(renderForm(card, i.ID, *response.Form))}, err
	}
	a := notice(response.Notice)
	a.given = response.OnCard
	if a.message != nil {
		a.message.Components = renderControls(card, channels.Menu{}, response.Buttons)
	}
	return a, err
}

func (i interaction) person() channels.Person {
	if i.Member != nil {
		return personOf(i.Member.User, i.Member)
	}
	return personOf(i.User, nil)
}

func (e *events) failed(i interaction, err error) answer {
	e.log.Warn("a Discord interaction failed", "cause", err)
	return notice(e.word(i, channels.TryAgain))
}

func (e *events) word(i interaction, m channels.Mishap) string {
	where, _ := e.originOf(i) // Without it, the words are the default ones.
	return e.handler.Word(where, m)
}

// originOf makes no call where the event describes its channel.
func (e *events) originOf(i interaction) (channels.Origin, error) {
	if i.GuildID == "" {
		return channels.Origin{Channel: i.ChannelID, Direct: true}, nil
	}
	if c := i.Channel; c != nil && (!c.IsThread() || c.ParentID != "") {
		return room{id: c.ID, kind: c.Type, parent: c.ParentID}.origin(), nil
	}
	in, err := e.room(e.ctx, i.ChannelID)
	return in.origin(), err
}

type callback[T any] struct {
	Type discordgo.InteractionResponseType `json:"type"`
	Data *T                                `json:"data,omitempty"`
}

type responseFlags struct {
	Flags discordgo.MessageFlags `json:"flags"`
}

func (e *events) answer(i interaction, a answer) error {
	switch {
	case a.given:
		return nil
	case a.form != nil:
		return e.callBack(i, callback[modal]{discordgo.InteractionResponseModal, a.form})
	case a.message != nil:
		a.message.Flags = discordgo.MessageFlagsEphemeral
		return e.callBack(i, callback[outgoing]{discordgo.InteractionResponseChannelMessageWithSource, a.message})
	default:
		return e.callBack(i, callback[responseFlags]{Type: discordgo.InteractionResponseDeferredMessageUpdate})
	}
}

// AnswerWithCard implements channels.Answerer. It gives up only when the token has
// died, so that a slow answer cannot undo a later edit, nor a stop make a good one look failed.
func (p *Platform) AnswerWithCard(ctx context.Context, _ channels.Post, token string, card channels.Card) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerWindow)
	defer cancel()
	id, token, _ := strings.Cut(token, " ")
	update := callback[outgoing]{discordgo.InteractionResponseUpdateMessage, new(renderEdit(card))}
	return p.callbacks.send(ctx, http.MethodPost, discordgo.EndpointInteractionResponse(id, token), update)
}

func (e *events) callBack(i interaction, payload any) error {
	return except(e.respond(http.MethodPost, discordgo.EndpointInteractionResponse(i.ID, i.Token), payload), codeAcknowledged)
}

// respond retries without a pause, since there is no time for one. It outlasts
// Run's context: an action that was stored must not look as if it had failed.
func (e *events) respond(method, endpoint string, payload any) (err error) {
	const attempts = 3
	ctx, cancel := context.WithTimeout(context.WithoutCancel(e.ctx), answerTimeout)
	defer cancel()
	for range attempts {
		if err = e.callbacks.send(ctx, method, endpoint, payload); err == nil || channels.Classify(err).Kind != channels.Temporary {
			break
		}
	}
	return err
}
