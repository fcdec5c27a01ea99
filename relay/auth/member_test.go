package auth

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/journal"
	"messrelay/store"
	"messrelay/store/bolt"
)

func TestAccessFollowsTheChatRoleWithinTheStatedTimes(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	db, err := bolt.Open(bolt.Options{Dir: t.TempDir()})
	must(err)
	ctx, clock := t.Context(), clockwork.NewFakeClock()
	s := &Service{Store: db, Clock: clock, Journal: journal.New(db, clock, slog.New(slog.DiscardHandler)), People: func(store.Tenant) (People, error) { return People{}, nil }}
	t.Cleanup(func() {
		s.Journal.Close()
		must(db.Close())
	})
	said, questions := Standing{Membership: channels.Admin}, 0
	var outage error
	s.Chats.Revoked = func(store.Tenant) {}
	s.Chats.Standing = func(context.Context, store.Tenant, Member, bool) (Standing, error) {
		questions++
		return said, outage
	}

	pass, err := s.Enrol(ctx, "club", Member{Platform: "chat", Connection: "bot", User: "1"}, said)
	must(err)
	cookie, err := s.StartSession(ctx, pass, 30*24*time.Hour)
	must(err)
	mint := func(by Principal, g TokenSpec) Principal {
		issued, state, err := s.Mint(ctx, by, g)
		must(err)
		_, err = db.Commit(ctx, "club", store.Write{Decide: func(store.Snapshot) (store.Change, error) { return store.Change{State: state}, nil }})
		must(err)
		return Principal{Tenant: "club", Token: issued.ID, Role: issued.Role}
	}
	deputy := mint(pass.Managing(), TokenSpec{Name: "deputy", Role: mess.AdminRole})
	agent := mint(deputy, TokenSpec{Name: "helper"})
	after := func(d time.Duration, forPeople, forAgent mess.Code, asked int) {
		t.Helper()
		clock.Advance(d)
		questions = 0
		ofAgent := s.checkToken(ctx, "club", agent.Token)
		_, ofBrowser := s.Browser(ctx, cookie, "")
		ofDeputy := s.checkToken(ctx, "club", deputy.Token)
		if mess.CodeOf(ofBrowser) != forPeople || mess.CodeOf(ofDeputy) != forPeople || mess.CodeOf(ofAgent) != forAgent || questions != asked {
			t.Fatalf("browser: %v; admin's token: %v; agent: %v; after %d questions", ofBrowser, ofDeputy, ofAgent, questions)
		}
	}

	after(59*time.Second, "", "", 0)
	after(time.Second, "", "", 1)

	outage = errors.New("down")
	after(4*time.Minute, "", "", 1)
	after(time.Minute, mess.Unavailable, "", 1)
	after(55*time.Minute, mess.Unavailable, mess.Unavailable, 1)
	outage = nil
	after(standingPause, "", "", 1)

	// The browser finds the loss, which ends the agent's token too. The role's return undoes nothing.
	said = Standing{Membership: channels.Member, Channels: []string{"general"}}
	after(time.Minute, mess.Unauthenticated, "", 1)
	said = Standing{Membership: channels.Admin}
	after(time.Minute, mess.Unauthenticated, mess.Unauthenticated, 0)
}
