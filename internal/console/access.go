package console

import (
	"net/http"
	"slices"

	"messrelay/mess"
	"messrelay/relay/admin"
	"messrelay/relay/auth"
	"messrelay/relay/mail"
	"messrelay/relay/ops"
)

type accessPage struct {
	Lists []tokenList
	// Issued and Key are set on the one page that shows their secret.
	Issued             *auth.Issued
	Key                *mail.NewKey
	Address            string
	TokenForm, KeyForm form
}

type tokenList struct {
	Heading, Empty string
	Tokens         []auth.Token
}

func tokenForm() form {
	return formOf(
		field{Key: "name", Label: "Name", Hint: "People see it on each request.", Example: "laptop", Required: true},
		field{Key: "role", Label: "For", Kind: oneOf, Options: []option{
			{"", "An agent, which asks"}, {string(mess.ExecutorRole), "A person or robot, who answers"}, {string(mess.AdminRole), "An admin, who may do everything"},
		}},
		field{Key: "expires_in", Label: "Expires", Kind: oneOf, Options: []option{{"", "Never"}, {"1d", "In a day"}, {"30d", "In 30 days"}, {"365d", "In a year"}}},
		field{Key: "read_only", Label: "Read-only", Kind: toggle},
	)
}

func newAccessPage() accessPage {
	return accessPage{TokenForm: tokenForm(), KeyForm: formOf(field{Key: "agent", Label: "The agent's name in mail", Required: true})}
}

func (v visit) showAccess() error { return v.access(http.StatusOK, newAccessPage()) }

func (v visit) access(status int, page accessPage) error {
	all, err := ops.Tokens.Call(v.Context(), v.relay, struct{}{})
	if err != nil {
		return err
	}
	apps, tokens, members := tokenList{Heading: "Connected apps", Empty: "No app has been allowed yet."}, tokenList{Heading: "Tokens", Empty: "There are none."}, tokenList{Heading: "Signed in with a chat"}
	for _, token := range slices.Backward(all.Tokens) {
		switch {
		case !token.Valid(v.opts.Clock.Now()):
		case token.App != nil:
			apps.Tokens = append(apps.Tokens, token)
		case token.Member.User != "":
			members.Tokens = append(members.Tokens, token)
		default:
			tokens.Tokens = append(tokens.Tokens, token)
		}
	}
	if page.Address, page.Lists = v.mcpAddress(), []tokenList{apps, tokens}; members.Tokens != nil {
		page.Lists = append(page.Lists, members)
	}
	return v.render(status, "access", page)
}

// createToken answers with the secret itself, since a redirect would have to store it somewhere.
func (v visit) createToken() error {
	issued, err := ops.CreateToken.Call(v.Context(), v.relay, auth.TokenSpec{
		Name: v.typed("name"), Role: mess.Role(v.typed("role")), ExpiresIn: v.typed("expires_in"), ReadOnly: v.typed("read_only") != "",
	})
	status, page := http.StatusOK, newAccessPage()
	if err == nil {
		page.Issued = &issued
	} else {
		status, page.TokenForm = v.refused(page.TokenForm, err)
	}
	return v.access(status, page)
}

func (v visit) resetMailKey() error {
	key, err := ops.ResetMailKey.Call(v.Context(), v.relay, mail.Lookup{Name: v.typed("agent")})
	status, page := http.StatusOK, newAccessPage()
	if err == nil {
		page.Key = &key
	} else {
		status, page.KeyForm = v.refused(page.KeyForm, err)
	}
	return v.access(status, page)
}

func (v visit) revokeToken() error {
	_, err := ops.RevokeTokens.Call(v.Context(), v.relay, admin.Revocation{IDOrName: v.typed("id")})
	if err != nil {
		return err
	}
	return v.done("/access", "Revoked.")
}
