package mcp

import (
	"context"
	"maps"

	wire "github.com/mark3labs/mcp-go/mcp"

	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/auth"
)

// handles let a stateless client have a mail name of its own. Nothing in its requests
// tells it from the token's other clients, so register gives it a handle, which the
// model passes to the other mail tools.
type handles struct {
	relay  *relay.Relay
	caller auth.Principal
}

const handleArgument = "connection"

// around makes each of the mail's tools take a handle.
func (h *handles) around(m mailTools) toolset {
	set := m.toolset()
	for i, t := range set.tools {
		parameters := map[string]parameter{handleArgument: aString("From register, if you have called it.")}
		maps.Copy(parameters, t.parameters)
		set.tools[i].parameters = parameters
		set.tools[i].run = func(ctx context.Context, args arguments) ([]wire.Content, error) {
			handle, err := h.of(ctx, t, args)
			if err != nil {
				return nil, err
			}
			if handle == "" {
				return t.run(ctx, args)
			}
			own := mailTools{connection: m.connection, mail: h.relay.As(h.caller.InSession(handle)), handle: handle}.toolset().tools
			return own[i].run(ctx, args)
		}
	}
	return set
}

// of returns the handle that a call gives or needs, or "".
func (h *handles) of(ctx context.Context, t tool, args arguments) (handle string, err error) {
	if handle = args.word(handleArgument); handle != "" {
		if err = h.relay.ResumeClient(ctx, h.caller, handle); mess.CodeOf(err) == mess.NotFound {
			err = mess.Refuse(mess.NotFound, "that connection is unknown or has ended; call register without it for a new one")
		}
	} else if t.name == "register" && !mess.SameName(args.word("name"), h.caller.Actor.ID) {
		if err = h.relay.As(h.caller).Admit(ctx, "register", auth.Read); err == nil {
			handle, err = h.relay.OpenClient(ctx, h.caller)
		}
	}
	return handle, err
}
