package mcp

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/base64"

	wire "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"messrelay/config"
	"messrelay/mess"
)

//go:embed help.md
var help string

const (
	yamlType     = "application/yaml"
	markdownType = "text/markdown"
)

// resource is what a URI leads to, for mess_fetch and resources/read alike.
type resource struct {
	text, textType string
	// data is set for a file that travels whole. The text then describes it.
	data     []byte
	dataType string
	isImage  bool
}

func described(v mess.Value) resource { return resource{text: v.YAML(), textType: yamlType} }

func (c *connection) open(ctx context.Context, uri, cursor string) (resource, error) {
	at, err := parseAddress(uri)
	if err != nil {
		return resource{}, err
	}
	at.cursor = cmp.Or(cursor, at.cursor)
	switch at.scheme {
	case threadScheme:
		page, err := c.readThread(ctx, at)
		return described(page), err
	case contentScheme:
		return c.readAttachment(ctx, at)
	}
	if at.ref == notifyPage {
		return resource{text: c.Notes.Instructions(), textType: markdownType}, nil
	}
	return resource{text: help, textType: markdownType}, nil
}

func (c *connection) fetch(ctx context.Context, args arguments) ([]wire.Content, error) {
	uri := args.word("uri")
	r, err := c.open(ctx, uri, args.word("cursor"))
	if err != nil {
		return nil, err
	}
	content := []wire.Content{wire.NewTextContent(r.text)}
	switch {
	case r.isImage:
		content = append(content, wire.NewImageContent(base64.StdEncoding.EncodeToString(r.data), r.dataType))
	case len(r.data) > 0:
		content = append(content, wire.NewEmbeddedResource(r.contents(uri)))
	}
	return content, nil
}

func (r resource) contents(uri string) wire.ResourceContents {
	if len(r.data) > 0 {
		return wire.BlobResourceContents{URI: uri, MIMEType: r.dataType, Blob: base64.StdEncoding.EncodeToString(r.data)}
	}
	return wire.TextResourceContents{URI: uri, MIMEType: r.textType, Text: r.text}
}

func (c *connection) addResources(s *server.MCPServer) {
	s.AddResource(wire.NewResource(helpURI, "help",
		wire.WithResourceDescription("How to ask, wait and write MESS messages"), wire.WithMIMEType(markdownType)), c.readResource)
	if c.offers(config.NotifyTools) {
		s.AddResource(wire.NewResource(notifyURI, "notify",
			wire.WithResourceDescription("The rules for notes"), wire.WithMIMEType(markdownType)), c.readResource)
	}
	for _, t := range []struct{ uri, name, description string }{
		{"thread://{ref}{?cursor}", "thread", "A request with all its messages"},
		{"thread://{ref}/envelope{?cursor}", "envelope", "A request's state and history"},
		{"thread://{ref}/latest{?cursor}", "latest", "A request's last message"},
		{"content://{ref}/{name}{?cursor}", "attachment", "A photo or file of a request"},
		{"content://{ref}/{message}/{name}{?cursor}", "message-attachment", "The same, by the ref of its message"},
	} {
		s.AddResourceTemplate(wire.NewResourceTemplate(t.uri, t.name, wire.WithTemplateDescription(t.description)), c.readResource)
	}
}

func (c *connection) readResource(ctx context.Context, r wire.ReadResourceRequest) ([]wire.ResourceContents, error) {
	found, err := c.open(ctx, r.Params.URI, "")
	if err != nil {
		return nil, server.NewHandlerError(resourceError{err, resourceErrorCode(ctx, err)})
	}
	return []wire.ResourceContents{found.contents(r.Params.URI)}, nil
}

func resourceErrorCode(ctx context.Context, err error) int {
	switch code := mess.CodeOf(err); {
	case code == mess.NotFound && !server.IsModernRequest(ctx):
		return wire.RESOURCE_NOT_FOUND
	case code == mess.NotFound, code == mess.Invalid, code == mess.Ambiguous:
		return wire.INVALID_PARAMS
	}
	return wire.INTERNAL_ERROR
}

type resourceError struct {
	error
	code int
}

func (e resourceError) JSONRPCError() wire.JSONRPCError {
	return wire.NewJSONRPCError(wire.RequestId{}, e.code, prose(e.Error(), maxErrorBytes).Scalar(), nil)
}
