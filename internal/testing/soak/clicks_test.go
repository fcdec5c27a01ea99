//go:build linux

package soak

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"messrelay/channels"
	"messrelay/internal/api"
	"messrelay/internal/testing/sim"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// persist tries again as a person would after "This interaction failed". Only the
// platform says whether a try went through, however late and whatever follows.
func (s *story) persist(try func() bool) error {
	return until(s.ctx, func() bool {
		if !s.tenant.chat.Connected() {
			return false
		}
		acknowledged := try()
		if !acknowledged {
			s.tenant.repeats.Add(1)
		}
		return acknowledged
	})
}

func (s *story) press(who sim.Person, label string) error {
	return s.persist(func() bool {
		_, err := s.tenant.chat.Click(s.ctx, who, s.card, label)
		return err == nil
	})
}

// click presses a button that nobody competes for, and that must lead to a status.
func (s *story) click(who sim.Person, label string, to mess.Status) {
	s.step("clicking "+label, func() error { return s.press(who, label) })
	if s.err == nil {
		s.clicks = append(s.clicks, click{who.ID, string(to)})
	}
}

func (s *story) fill(who sim.Person, label string, files ...sim.File) {
	m := s.nextMark()
	s.submit(who, label, func(form *sim.Form) (sim.Ack, error) {
		return s.tenant.chat.Submit(s.ctx, who, form, "In a form, "+m.String(), files...)
	})
	if s.err == nil {
		s.note(m, files)
	}
}

// submit opens a form, and sends the same one until it closes.
func (s *story) submit(who sim.Person, label string, send func(*sim.Form) (sim.Ack, error)) {
	var form *sim.Form
	s.step("opening "+label, func() error {
		return s.persist(func() bool {
			ack, _ := s.tenant.chat.Click(s.ctx, who, s.card, label) // Without a form it has failed.
			form = ack.Form
			return form != nil
		})
	})
	s.step("sending "+label, func() error {
		return s.persist(func() bool {
			ack, err := send(form)
			return err == nil && len(ack.Errors) == 0
		})
	})
}

func (s *story) act(robot string, action requests.Action) error {
	action.Ref, action.Key = string(s.ref), fmt.Sprint(s.mark.request, robot, action.Action)
	_, err := call(s.ctx, s.tenant.fleet, api.ClientOptions{Tenant: s.tenant.name, Name: robot}, func(c *api.Client) (requests.Outcome, error) {
		return ops.Act.Call(s.ctx, c, action)
	})
	return err
}

// raceToClaim has two people click while two robots call, and returns the holder.
func (s *story) raceToClaim() mess.Actor {
	s.step("claiming", func() error {
		robots, errs := []string{"arm", "rover"}, make([]error, 4)
		var racing sync.WaitGroup
		for i, who := range []sim.Person{s.tenant.ana, s.tenant.bo} {
			delay := time.Duration(s.random.IntN(20)) * time.Millisecond
			racing.Go(func() { errs[2+i] = s.press(who, "Claim") })
			racing.Go(func() {
				time.Sleep(delay)
				errs[i] = s.act(robots[i], requests.Action{Action: channels.ActClaim})
			})
		}
		racing.Wait()
		for i, robot := range robots {
			if errs[i] == nil {
				s.granted = append(s.granted, robot)
			} else if mess.CodeOf(errs[i]) == mess.ClaimedByOther {
				errs[i] = nil
			}
		}
		s.claimed = true
		return errors.Join(errs...)
	})
	return s.await(mess.Claimed).Executor
}

func (s *story) finishAs(holder mess.Actor) {
	switch _, account, _ := strings.Cut(holder.ID, ":"); account {
	case s.tenant.ana.ID:
		s.reply(s.tenant.ana, "!done %s")
	case s.tenant.bo.ID:
		s.reply(s.tenant.bo, "!done %s")
	default:
		s.step("finishing", func() error {
			m := s.nextMark()
			err := s.act(holder.ID, requests.Action{Action: channels.ActDone, Text: m.String()})
			if err == nil {
				s.note(m, nil)
			}
			return err
		})
	}
	s.await(mess.Completed)
}
