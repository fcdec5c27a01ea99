package api

import (
	"net/http"
	"net/url"
	"strings"

	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/store"
)

func readCredentials(r *http.Request, tenant string) (c auth.Credentials, err error) {
	c = auth.Credentials{Token: bearer(r), Door: "api", AsAgent: r.Header.Get(roleHeader) == string(mess.AgentRole)}
	if store.Tenant(tenant) != anyTenant {
		c.Tenant = store.Tenant(tenant)
	}
	switch {
	case c.AsAgent:
		c.Door = "mcp"
	case r.UserAgent() == userAgent:
		c.Door = "cli"
	}
	if c.Name, err = header(r, nameHeader); err != nil {
		return c, err
	}
	c.Connection, err = header(r, connectionHeader)
	return c, err
}

func bearer(r *http.Request) secret.Text {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return secret.Text{}
	}
	return secret.New(strings.TrimSpace(token))
}

func header(r *http.Request, name string) (string, error) {
	value, err := url.PathUnescape(r.Header.Get(name))
	if err != nil || len(value) > maxHeader {
		return "", mess.Refuse(mess.Invalid, "the %s header cannot be read: give at most %d bytes, percent-encoded", name, maxHeader)
	}
	return value, nil
}
