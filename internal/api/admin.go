package api

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"messrelay/relay"
)

type tokenList struct {
	Tokens []relay.Token `json:"tokens"`
}

func createToken(c call) error {
	var grant relay.Grant
	if err := c.decode(&grant); err != nil {
		return err
	}
	return c.created(c.session().CreateToken(c.Context(), grant))
}

func listTokens(c call) error {
	tokens, err := c.session().Tokens(c.Context())
	return c.answer(tokenList{tokens}, err)
}

func revokeTokens(c call) error {
	tokens, err := c.session().RevokeTokens(c.Context(), c.PathValue("id"))
	return c.answer(tokenList{tokens}, err)
}

func readJournal(c call) error {
	p := c.parameters("since", "actor", "target", "refused", "cursor", "limit")
	q := relay.JournalQuery{
		Since: p.time("since"), Actor: p.Get("actor"), Target: p.Get("target"), Refused: p.Get("refused") == "true",
		Cursor: p.Get("cursor"), Limit: p.number("limit"),
	}
	if p.err != nil {
		return p.err
	}
	return c.answer(c.session().Journal(c.Context(), q))
}

// CreateToken issues a token for the client's tenant.
func (c *Client) CreateToken(ctx context.Context, g relay.Grant) (relay.Issued, error) {
	return postJSON[relay.Issued](ctx, c, c.path("tokens"), "", g)
}

// Tokens lists the tenant's tokens.
func (c *Client) Tokens(ctx context.Context) ([]relay.Token, error) {
	list, err := fetch[tokenList](ctx, c, request{method: http.MethodGet, path: c.path("tokens")})
	return list.Tokens, err
}

// RevokeTokens ends the token with an ID, or all with a name.
func (c *Client) RevokeTokens(ctx context.Context, idOrName string) ([]relay.Token, error) {
	list, err := fetch[tokenList](ctx, c, request{method: http.MethodDelete, path: c.path("tokens", idOrName)})
	return list.Tokens, err
}

// Journal reads a page of the tenant's journal.
func (c *Client) Journal(ctx context.Context, q relay.JournalQuery) (relay.JournalPage, error) {
	return fetch[relay.JournalPage](ctx, c, request{method: http.MethodGet, path: c.path("journal"), query: url.Values{
		"since": {q.Since.Format(time.RFC3339Nano)}, "actor": {q.Actor}, "target": {q.Target},
		"refused": {strconv.FormatBool(q.Refused)}, "cursor": {q.Cursor}, "limit": {strconv.Itoa(q.Limit)},
	}})
}
