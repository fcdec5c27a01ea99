package terminal

import (
	"strings"
	"testing"
	"time"

	"messrelay/mess"
	"messrelay/relay/deliveries"
	"messrelay/relay/requests"
	"messrelay/store"
)

func TestATableMarksWhatAwaitsApproval(t *testing.T) {
	var out strings.Builder
	NewScreen(&out).Table([]Request{{Status: mess.Pending, ApprovalRequired: true}, {Status: mess.Pending}}, time.Now())
	if rows := strings.Split(out.String(), "\n"); !strings.Contains(rows[1], "pending approval") || strings.Contains(rows[2], "approval") {
		t.Errorf("got\n%s", &out)
	}
}

func TestAFailedTaskDoesNotReadAsAFailedDelivery(t *testing.T) {
	var out strings.Builder
	NewScreen(&out).Outbox(Outbox{Dispatches: deliveries.Dispatches{Threads: []deliveries.Dispatch{{
		Ref: "2026-01-31-001", Status: mess.Failed, From: "cli", Answered: true,
		Deliveries: []requests.Delivery{{Destination: "kitchen", State: store.Delivered}},
	}}}})
	if want := "2026-01-31-001  request from cli, answered; the task ended as failed\n  kitchen: delivered\n"; out.String() != want {
		t.Errorf("got\n%s", &out)
	}
}
