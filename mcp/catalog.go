package mcp

import (
	"context"
	"strconv"

	wire "github.com/mark3labs/mcp-go/mcp"

	"messrelay/mess"
	"messrelay/relay/ops"
)

const (
	builtInRemark       = "These are built-in examples, as this exchange defines no capabilities. You can ask for anything."
	maxDescriptionBytes = 2000
	maxTags             = 20
)

func (c *connection) capabilities(ctx context.Context, args arguments) ([]wire.Content, error) {
	offset, err := parseOffset(args.word("cursor"))
	if err != nil {
		return nil, err
	}
	catalog, err := ops.Catalog.Call(ctx, c.Exchange, struct{}{})
	if err != nil {
		return nil, err
	}
	f := c.newFence()
	remarks := f.problemRemarks(catalog.Problems)
	if catalog.BuiltIn {
		remarks = append(remarks, builtInRemark)
	}
	all := mess.WithTags(catalog.Capabilities, args.word("tag"))
	if len(all) == 0 {
		remarks = append(remarks, "No capability has that tag. Leave it out to see them all.")
	}
	rest := all[min(offset, len(all)):]
	rows := fill(roomBeside(mess.Texts(remarks...)), rest, capabilityRow)
	if len(rows) < len(rest) {
		remarks = append(remarks, continuedRemark(strconv.Itoa(offset+len(rows))))
	}
	return result(f.around(fromCatalog, mess.List(rows...)), remarks...), nil
}

func capabilityRow(c mess.Capability) mess.Value {
	return mess.Map(field("id", token(c.ID)), field("description", prose(c.Description, maxDescriptionBytes)), field("tags", tokens(c.Tags)))
}

func executorRow(p mess.Profile) mess.Value {
	return present(field("id", token(p.ID)), field("name", token(p.Name)), field("capabilities", tokens(p.Capabilities)))
}

func tokens(names []string) mess.Value {
	var all []mess.Value
	for _, name := range names {
		all = append(all, token(name))
	}
	return mess.List(first(all, maxTags)...)
}
