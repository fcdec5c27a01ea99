package relay_test

import (
	"fmt"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/admin"
	"messrelay/relay/ops"
)

func TestFiguresCountRequestsAndTimePeople(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	after := func(minutes time.Duration, name, ref string, a channels.Action) {
		r.clock.Advance(minutes * time.Minute)
		r.act(name, ref, a, "")
	}
	after(1, "old", r.ask("intent: Long ago"), channels.ActDone)
	r.clock.Advance(10 * 24 * time.Hour)

	for _, minutes := range []time.Duration{1, 3, 90} {
		after(minutes, "ana", r.ask("intent: One tap"), channels.ActDone)
	}
	handed := r.ask("intent: Handed on")
	after(5, "ana", handed, channels.ActClaim)
	after(10, "ana", handed, channels.ActRelease)
	after(2, "ben", handed, channels.ActClaim)
	after(4, "ben", handed, channels.ActDone)
	after(7, "ben", r.ask("intent: Refused"), channels.ActDecline)
	robot := r.as("robot", mess.AgentRole, "")
	r.askAs(robot, "intent: Still open")
	r.must(r.sendAs(robot, "- cancel: {re: %s}", r.askAs(robot, "intent: Withdrawn")))

	figures, err := ops.Figures.Call(r.ctx, r.owner(), admin.Period{Days: 7})
	r.must(err)
	same(r, "all", figures.Outcomes, admin.Outcomes{Requests: 7, Answered: 5, Open: 1, Unanswered: 1})
	same(r, "by agent", fmt.Sprint(figures.Agents), "[{claude {5 5 0 0}} {robot {2 0 1 1}}]")
	same(r, "by person", fmt.Sprint(figures.People), "[{ana {4 4m 0s 1h 30m} {3 3m 0s 1h 30m}} {ben {1 2m 0s 2m 0s} {2 14m 0s 21m 0s}}]")

	figures, err = ops.Figures.Call(r.ctx, r.owner(), admin.Period{Days: 30})
	r.must(err)
	same(r, "in a longer period", figures.Requests, 8)
	_, err = ops.Figures.Call(r.ctx, r.owner(), admin.Period{Days: 91})
	r.refused(err, mess.Invalid, "from 1 to 90")
	_, err = ops.Figures.Call(r.ctx, r.person("ana"), admin.Period{Days: 7})
	r.refused(err, mess.Forbidden, "admin")
}
