package tenant

import (
	"cmp"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/store"
	"messrelay/templates"
)

// ForApprovals reports whether the destination is where admins judge held requests.
func (d *Destination) ForApprovals() bool { return d.Name == d.tenant.Config.Approval.Channel }

// ApprovalCard shows a request to those who judge it. Nobody answers it there.
// link is its page, for a destination that takes no clicks.
func ApprovalCard(words *templates.Set, r store.Record, link string) channels.Card {
	options := templates.CardOptions{Link: link}
	state := ""
	switch t := r.Thread; {
	case r.AwaitingApproval() && !t.Status.Final():
		options.Choices = []channels.Choice{{Action: channels.ActApprove}, {Action: channels.ActRefuse}}
		state = words.Notice(templates.NeedsApproval, t, templates.Detail{})
		if given := mess.Count(r.AdminApprovals); len(given) > 0 {
			options.Choices = append(options.Choices, channels.Choice{Action: channels.ActWithdraw})
			state = words.Notice(templates.ApprovedSoFar, t, templates.Detail{Text: mess.Approvers(given)})
		}
	case r.Approval.By.ID != "":
		state = words.Notice(templates.Approved, t, templates.Detail{Text: cmp.Or(mess.Approvers(mess.Count(r.AdminApprovals)), r.Approval.By.String())})
	}
	card := words.Card(r.Thread, options)
	if card.Footer = string(r.Thread.Ref); state != "" {
		card.Footer = state + " · " + card.Footer
	}
	return card
}
