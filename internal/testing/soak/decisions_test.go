//go:build linux

package soak

import (
	"errors"
	"fmt"
	"strconv"
	"sync"

	"messrelay/internal/api"
	"messrelay/internal/testing/sim"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/ops"
	"messrelay/relay/prompts"
	"messrelay/relay/requests"
	"messrelay/store"
)

// readMeter answers a form with types: in a dialog, or in two replies.
func (s *story) readMeter() {
	s.request("fields: [{name: reading, type: integer}, {name: leaking, type: boolean}]")
	s.findCard()
	who, reading := s.tenant.ana, strconv.Itoa(s.random.IntN(1000))
	if dialogs, has := s.tenant.chat.(sim.Dialogs); has && s.random.IntN(2) == 0 {
		s.submit(who, "Fill in", func(form *sim.Form) (sim.Ack, error) {
			return dialogs.Fill(s.ctx, who, form, sim.Values{"reading": {reading}, "leaking": {"No"}})
		})
	} else if s.err == nil {
		s.write(who, "Reading: "+reading)
		s.write(who, "leaking: no")
	}
	if s.await(mess.Completed); s.err == nil {
		s.values = fmt.Sprintf(`{"reading":%s,"leaking":false}`, reading)
		s.clicks = append(s.clicks, click{who.ID, string(mess.Completed)})
	}
}

// approveTogether has two people approve at once, one of them twice.
func (s *story) approveTogether() {
	s.request("approvals: 2")
	s.findCard()
	s.step("approving", func() error {
		people, errs := []sim.Person{s.tenant.ana, s.tenant.ana, s.tenant.bo}, make([]error, 3)
		var racing sync.WaitGroup
		for i, who := range people {
			racing.Go(func() { errs[i] = s.press(who, "Approve") })
		}
		racing.Wait()
		return errors.Join(errs...)
	})
	if s.await(mess.Completed); s.err == nil {
		s.heading = "Approved by"
		s.clicks = append(s.clicks, click{s.tenant.ana.ID, string(mess.Approved)}, click{s.tenant.bo.ID, string(mess.Approved)})
	}
}

// prompt has someone without the right press Allow, before the one with it decides.
func (s *story) prompt() {
	var decision prompts.Decision
	decided := make(chan error, 1)
	go func() {
		p := prompts.Prompt{Kind: mess.PermissionPrompt, Title: "Run a command " + s.mark.String(), Code: "make", Timeout: relay.MaxWait, Key: fmt.Sprint("prompt", s.mark.request)}
		var err error
		decision, err = call(s.ctx, s.tenant.fleet, api.ClientOptions{Tenant: s.tenant.name}, func(c *api.Client) (prompts.Decision, error) {
			return ops.Prompt.Call(s.ctx, c, p)
		})
		decided <- err
	}()
	s.step("looking for the prompt", func() error {
		page, err := call(s.ctx, s.tenant.fleet, s.tenant.admin(), func(c *api.Client) (requests.Page, error) {
			return ops.List.Call(s.ctx, c, requests.Query{Set: store.Open, Text: s.mark.String(), Wait: relay.MaxWait})
		})
		for _, view := range page.Threads {
			s.ref = view.Thread.Ref
		}
		return err
	})
	s.findCard()
	s.step("pressing Allow", func() error { return errors.Join(s.press(s.tenant.bo, "Allow"), s.press(s.tenant.cy, "Allow")) })
	s.step("waiting for the decision", func() error {
		if err := <-decided; err != nil {
			return err
		}
		s.status, s.heading, s.decision = mess.Completed, "Allowed by", decision
		return nil
	})
}
