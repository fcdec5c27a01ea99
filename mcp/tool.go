package mcp

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	wire "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"messrelay/mess"
)

// tool is one entry of a toolset.
type tool struct {
	name, description string
	effect            effect
	parameters        map[string]parameter
	required          []string
	// otherNames are what models and other servers call the parameters. They are taken, but not listed.
	otherNames map[string]string
	// open takes arguments beyond its parameters.
	open bool
	// whole names the parameter that all the arguments stand for, if it is not among them.
	whole string
	run   func(context.Context, arguments) ([]wire.Content, error)
}

// effect is the most that a tool can do.
type effect int

const (
	reads effect = iota
	adds
	ends
)

// parameter is the JSON Schema of an argument.
type parameter struct {
	Type        string               `json:"type"`
	Description string               `json:"description,omitempty"`
	Enum        []string             `json:"enum,omitempty"`
	Items       *parameter           `json:"items,omitempty"`
	Properties  map[string]parameter `json:"properties,omitempty"`
}

func aString(description string) parameter {
	return parameter{Type: "string", Description: description}
}
func aNumber(description string) parameter {
	return parameter{Type: "number", Description: description}
}
func aFlag(description string) parameter { return parameter{Type: "boolean", Description: description} }

func aList(description string) parameter {
	return parameter{Type: "array", Description: description, Items: &parameter{Type: "string"}}
}

func (t tool) definition() wire.Tool {
	properties := make(map[string]any, len(t.parameters))
	for name, p := range t.parameters {
		properties[name] = p
	}
	return wire.Tool{
		Name:        t.name,
		Description: t.description,
		InputSchema: wire.ToolInputSchema{Type: "object", Properties: properties, Required: t.required},
		Annotations: wire.ToolAnnotation{
			ReadOnlyHint:    new(t.effect == reads),
			DestructiveHint: new(t.effect == ends),
			IdempotentHint:  new(t.effect == reads),
			OpenWorldHint:   new(true),
		},
	}
}

func (c *connection) handler(t tool) server.ToolHandlerFunc {
	return func(ctx context.Context, r wire.CallToolRequest) (*wire.CallToolResult, error) {
		if meta := r.Params.Meta; meta != nil && meta.ProgressToken != nil {
			defer c.reportProgress(ctx, meta.ProgressToken)()
		}
		c.noteClient(r.Params.Meta.ClientInfo())
		ctx = inConversation(ctx, r.Params.Meta)
		defer c.reportShown(ctx)
		content, err := t.call(withInputs(ctx, r), r.Params.RawArguments)
		if errors.Is(err, errNeedsRoots) {
			return server.NewInputRequestBuilder("").Roots(rootsKey).ToolResult(), nil
		}
		if err != nil {
			return toolError(err), nil
		}
		return &wire.CallToolResult{Content: content}, nil
	}
}

func (t tool) call(ctx context.Context, raw []byte) ([]wire.Content, error) {
	args, err := parseArguments(raw)
	if err != nil {
		return nil, err
	}
	if args, err = t.spelled(args); err != nil {
		return nil, err
	}
	for _, name := range t.required {
		if args.Get(name).IsZero() {
			return nil, mess.Refuse(mess.Invalid, "%s needs the argument %s. %s", t.name, name, t.parameters[name].Description)
		}
	}
	return t.run(ctx, args)
}

// spelled gives the arguments their proper names, and refuses those that the tool lacks.
func (t tool) spelled(args arguments) (_ arguments, err error) {
	keys := mess.Keys{Known: slices.Sorted(maps.Keys(t.parameters)), Other: t.otherNames, Closed: !t.open}
	isKnown := func(f mess.Field) bool {
		_, certain := keys.Match(f.Key)
		return certain
	}
	isRequired := func(f mess.Field) bool {
		name, _ := keys.Match(f.Key)
		return slices.Contains(t.required, name)
	}
	if !slices.ContainsFunc(args.Fields(), isRequired) && (t.whole == "" || args.Get("request").IsZero()) {
		if args, err = args.unwrapped(); err != nil {
			return args, err
		}
	}
	if t.whole != "" && len(args.Fields()) > 0 && !slices.ContainsFunc(args.Fields(), isKnown) {
		return arguments{mess.Map(field(t.whole, args.Value))}, nil
	}
	if args.Value, err = keys.Correct(args.Value); err != nil {
		return args, err
	}
	for _, f := range args.Fields() {
		if !t.open && !isKnown(f) {
			return args, mess.Refuse(mess.Invalid, "%s has no argument %q; it takes %s", t.name, f.Key, strings.Join(keys.Known, ", "))
		}
	}
	return args, nil
}

const maxErrorBytes = 2000

func toolError(err error) *wire.CallToolResult {
	shown := mess.Map(
		field("error", prose(err.Error(), maxErrorBytes)),
		field("code", token(string(cmp.Or(mess.CodeOf(err), mess.Unavailable)))),
	)
	if refusal, ok := errors.AsType[*mess.Refusal](err); ok && refusal.RetryAfter > 0 {
		shown = shown.With("retryAfter", mess.Int(int64(refusal.RetryAfter)))
	}
	return wire.NewToolResultError(shown.YAML())
}

// result is a tool's answer, with a comment line below it for each remark.
func result(v mess.Value, remarks ...string) []wire.Content {
	text := v.YAML()
	for _, remark := range remarks {
		text += "# " + remark + "\n"
	}
	return []wire.Content{wire.NewTextContent(text)}
}
