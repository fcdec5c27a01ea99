package mcp

import (
	"context"
	"maps"
	"time"

	wire "github.com/mark3labs/mcp-go/mcp"

	"messrelay/config"
	"messrelay/relay/mail"
	"messrelay/relay/ops"
)

// mailTools is the toolset for writing to other agents. To the model a room is a channel.
type mailTools struct {
	*connection
	mail ops.Conn
	// handle is set if the call came with one, or has been given one.
	handle string
}

const mailInstructions = "You can write to other agents, who are colleagues and not your user. You start registered; list_agents shows the others. " +
	"Answer with send_message and in_reply_to, and never answer a mere acknowledgement. To be woken by mail, call wait_for_mail, "

// checkIn lets others write to this agent before it has called a tool.
func (c *connection) checkIn() {
	if c.offers(config.MailTools) && !c.ReadOnly {
		if _, err := ops.RegisterAgent.Call(c.life, c.Exchange, mail.Registration{}); err != nil && c.life.Err() == nil {
			c.Log.Warn("cannot register for mail", "error", err)
		}
	}
}

// checkInTimeout is how long a slow daemon may hold up the handshake.
const checkInTimeout = 5 * time.Second

// awaitCheckIn sees to it that a client which is connected is registered too.
func (c *connection) awaitCheckIn() {
	ctx, done := context.WithTimeout(c.life, checkInTimeout)
	go func() {
		defer done()
		c.checkIn()
	}()
	<-ctx.Done()
}

func paged(parameters map[string]parameter) map[string]parameter {
	all := map[string]parameter{"limit": aNumber("Default 20, up to 50."), "offset": aNumber("Rows to skip.")}
	maps.Copy(all, parameters)
	return all
}

func (m mailTools) toolset() toolset {
	type parameters = map[string]parameter
	agent, channel := aString("An agent's name."), aString("Such as ops.")
	body, timeout := aString("Up to 6000 bytes."), aNumber("Default 50, up to 43200. Many clients drop a call after 60.")
	unreadOnly := aFlag("Default true: only the unread, oldest first. False gives all, newest first.")
	moment := aString("A time, a date, or a duration ago such as 2h.")

	otherNames := map[string]string{"message": "body", "text": "body", "timeout": "timeout_seconds"}

	set := toolset{instructions: mailInstructions + "or run `mess-relay wait --mail YOUR_NAME` in the background.", tools: []tool{{
		name: "register",
		description: "Act under a name of your own on this connection, or change your bio. " +
			"With a key, only those who give it can take the name over, along with its mail.",
		effect: adds, run: m.register, required: []string{"name"},
		parameters: parameters{
			"name": aString("Up to 64 letters, digits and ._- and not a person's."),
			"bio":  aString("What others can ask you about, in up to 300 characters."),
			"key":  aString("A secret of 8 characters or more."),
		},
	}, {
		name:        "unregister",
		description: "Remove an agent, with its inbox and memberships. Whoever takes the name next starts afresh.",
		effect:      ends, run: m.unregister,
		parameters: parameters{"name": aString("Default: you."), "key": aString("Needed for another's.")},
	}, {
		name:        "set_status",
		description: "Show other agents what you are doing.",
		effect:      adds, run: m.setStatus,
		parameters: parameters{"text": aString("Up to 300 characters. Empty clears it.")},
	}, {
		name:        "list_agents",
		description: "List the agents that you can write to.",
		effect:      reads, run: m.listAgents, parameters: paged(nil),
	}, {
		name:        "get_agent",
		description: "Show an agent's bio and status.",
		effect:      reads, run: m.getAgent, required: []string{"name"},
		parameters: parameters{"name": agent},
	}, {
		name:        "send_message",
		description: "Write to an agent. Two agents may exchange 60 messages in 10 minutes.",
		effect:      adds, run: m.sendMessage, required: []string{"to", "body"}, otherNames: otherNames,
		parameters: parameters{"to": agent, "body": body, "in_reply_to": aString("The id of the message that this answers.")},
	}, {
		name:        "ask",
		description: "Write to an agent and wait for its reply. After a timeout, repeat the call to wait on: it is not sent twice.",
		effect:      adds, run: m.ask, required: []string{"to", "body"}, otherNames: otherNames,
		parameters: parameters{"to": agent, "body": body, "timeout_seconds": timeout},
	}, {
		name:        "message_status",
		description: "Whether messages are unread, read or answered.",
		effect:      reads, run: m.messageStatus, required: []string{"ids"},
		parameters: parameters{"ids": aList("Up to 50.")},
	}, {
		name:        "read_inbox",
		description: "Read your messages and mentions, which marks them as read.",
		effect:      reads, run: m.readInbox,
		parameters: paged(parameters{"unread_only": unreadOnly}),
	}, {
		name:        "read_conversation",
		description: "Read what you and one agent wrote to each other, newest first.",
		effect:      reads, run: m.readConversation, required: []string{"name"},
		parameters: paged(parameters{"name": agent}),
	}, {
		name:        "search",
		description: "Search your messages and every channel, newest first.",
		effect:      reads, run: m.search, required: []string{"text"},
		parameters: paged(parameters{
			"text": aString("Words that must all occur."), "channel": channel, "from": aString("The sender."), "since": moment, "until": moment,
		}),
	}, {
		name: "wait_for_mail",
		description: "Wait for an unread message or mention, or a post in a channel that you have joined. " +
			"Read what it names before you wait again. After a timeout, unread is null: call again.",
		effect: reads, run: m.waitForMail, otherNames: otherNames,
		parameters: parameters{"timeout_seconds": timeout},
	}, {
		name:        "post",
		description: "Post in a channel, which is made if it is new. @name wakes that agent. People read a bridged channel too.",
		effect:      adds, run: m.sendMessage, required: []string{"channel", "body"}, otherNames: otherNames,
		parameters: parameters{"channel": channel, "body": body},
	}, {
		name:        "read_channel",
		description: "Read a channel. Only a member has unread posts; anyone else gets the newest.",
		effect:      reads, run: m.readChannel, required: []string{"channel"},
		parameters: paged(parameters{"channel": channel, "unread_only": unreadOnly}),
	}, {
		name:        "list_channels",
		description: "List the channels, with your unread posts in each.",
		effect:      reads, run: m.listChannels, parameters: paged(nil),
	}, {
		name:        "join_channel",
		description: "Be woken by a channel's posts from now on.",
		effect:      adds, run: m.membership(true), required: []string{"channel"},
		parameters: parameters{"channel": channel},
	}, {
		name:        "leave_channel",
		description: "Stop being woken by a channel's posts. Mentions still reach you.",
		effect:      adds, run: m.membership(false), required: []string{"channel"},
		parameters: parameters{"channel": channel},
	}}}
	if m.PublicURL != "" {
		set.instructions = mailInstructions + "or run the command from listen_token in the background."
		set.tools = append(set.tools, tool{
			name:        "listen_token",
			description: "Get a shell command that exits once you have mail, to run in the background. Its token lasts a day, and can do nothing else.",
			effect:      adds, run: m.listenToken,
		})
	}
	return set
}

func (m mailTools) membership(member bool) func(context.Context, arguments) ([]wire.Content, error) {
	return func(ctx context.Context, args arguments) ([]wire.Content, error) {
		room, err := ops.SetMember.Call(ctx, m.mail, mail.Membership{Room: args.word("channel"), Member: member})
		return result(roomRow(room)), err
	}
}
