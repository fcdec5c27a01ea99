package inbox

import (
	"net/http"
	"testing"

	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/relay/admin"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
)

func TestOnlyAnAdminSeesAndApprovesAHeldRequest(t *testing.T) {
	s := newRig(t)
	path := s.ask("intent: Buy a pony, requires: money")
	ana, sam := s.signedIn("ana"), s.stranger()
	sam.use(s.link("home", "sam", auth.SignIn{Approves: true}))
	ana.get("/").lacks("pony")
	ana.get(path).is(http.StatusNotFound)

	sam.get(path).has("until an admin approves", "Refuse").lacks(">Claim<").press("Approve").has("Approved by sam")
	ana.get(path).press("Claim").is(http.StatusOK)
}

func TestASignInEndsWithTheTokenThatMadeIt(t *testing.T) {
	s := newRig(t)
	owner := s.relay.As(auth.Principal{Tenant: "home", Role: mess.AdminRole})
	issued, err := ops.CreateToken.Call(t.Context(), owner, auth.TokenSpec{Name: "sam", Role: mess.AdminRole})
	s.must(err)
	caller, err := s.relay.Auth.Authenticate(t.Context(), auth.Credentials{Token: secret.New(issued.Secret)})
	s.must(err)
	link, err := s.inbox.Load().Link(t.Context(), caller, auth.SignIn{})
	s.must(err)
	sam := s.stranger()
	sam.use(link.URL).is(http.StatusOK)

	_, err = ops.RevokeTokens.Call(t.Context(), owner, admin.Revocation{IDOrName: "sam"})
	s.must(err)
	sam.get("/").is(http.StatusUnauthorized).has("revoked")
}
