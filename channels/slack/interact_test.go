package slack_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/internal/testing/sim"
)

// slowly runs a person's action, and lets three seconds pass once it has reached the relay.
func (o *office) slowly(action func() (sim.Ack, error)) sim.Ack {
	o.Helper()
	acks := make(chan sim.Ack, 1)
	go func() {
		ack, err := action()
		if err != nil {
			o.Error(err)
		}
		acks <- ack
	}()
	next(o, o.relay.Clicks)
	o.clock.Advance(2900 * time.Millisecond)
	return next(o, acks)
}

func TestAClickThatCannotBeStoredIsNotAcknowledged(t *testing.T) {
	inBothModes(t, func(o *office) {
		o.relay.OnAct = func(context.Context, channels.Click) (channels.Response, error) {
			return channels.Response{}, errors.New("disk full")
		}
		o.connect()
		_, card := o.post()
		watching, giveUp := context.WithCancel(o.ctx)
		defer giveUp()
		failure := make(chan error, 1)
		go func() {
			_, err := o.chat.Click(watching, o.ana, card, "Claim")
			failure <- err
		}()
		o.toldPrivately("try again")
		giveUp()
		equal(o, "acknowledged", next(o, failure) == nil, false)
	})
}

// openForm answers clicks with a form, and submissions with submit.
func (o *office) openForm(submit func(context.Context, channels.Click) error) *sim.Form {
	o.Helper()
	o.relay.OnAct = func(ctx context.Context, click channels.Click) (channels.Response, error) {
		if click.Submitted {
			return channels.Response{}, submit(ctx, click)
		}
		return channels.Response{Form: &channels.Form{Choice: click.Choice, Title: "Answer", FilesLabel: "Photos"}}, nil
	}
	o.connect()
	_, card := o.post()
	ack, err := o.chat.Click(o.ctx, o.ana, card, "Claim")
	must(o, err)
	next(o, o.relay.Clicks)
	if ack.Form == nil {
		o.Fatal("no form opened")
	}
	return ack.Form
}

func TestAFormStaysOpenUntilItIsStored(t *testing.T) {
	inBothModes(t, func(o *office) {
		form := o.openForm(func(ctx context.Context, click channels.Click) error {
			switch click.Text {
			case "fails":
				return errors.New("disk full")
			case "hangs":
				<-ctx.Done()
			}
			return nil
		})
		ack, err := o.chat.Submit(o.ctx, o.ana, form, "fails")
		must(o, err)
		equal(o, "complaints after a failure", len(ack.Errors), 1)
		first := next(o, o.relay.Clicks)

		ack = o.slowly(func() (sim.Ack, error) { return o.chat.Submit(o.ctx, o.ana, form, "hangs") })
		equal(o, "complaints after a delay", len(ack.Errors), 1)

		ack, err = o.chat.Submit(o.ctx, o.ana, form, "works")
		must(o, err)
		equal(o, "complaints in the end", len(ack.Errors), 0)
		equal(o, "ID of the repeat", next(o, o.relay.Clicks).ID, first.ID)
	})
}

func TestAFormTakesOnlyTextWhereFilesCannotBeRead(t *testing.T) {
	o := newOffice(t, socketOptions)
	o.chat.RemoveScope("files:read")
	equal(t, "takes files", o.openForm(nil).TakesFiles, false)
}

func TestAFormThatDoesNotOpenIsExplained(t *testing.T) {
	o := newOffice(t, socketOptions)
	o.openForm(nil)
	o.chat.Inject(sim.Fault{Call: "views.open", Effect: sim.Unavailable})
	_, err := o.chat.Click(o.ctx, o.ana, o.chat.Messages(o.chat.Channel())[0], "Claim")
	must(t, err)
	o.toldPrivately("try again")
}

func TestTheHomeTabListsWhatIsOpen(t *testing.T) {
	inBothModes(t, func(o *office) {
		long := channels.Section{Title: "Waiting", Rows: make([]channels.Row, 1000)}
		mine := channels.Section{Title: "Yours", Rows: []channels.Row{{Text: "Garage door"}}}
		o.relay.Listing = channels.Listing{Sections: []channels.Section{long, mine}, Footer: "1001 open"}
		o.connect()
		o.chat.OpenHome(o.ana)
		o.await("the home tab", func() bool { _, shown := o.chat.Home(o.ana); return shown })
		home, _ := o.chat.Home(o.ana)
		says(o, home.Text, "Waiting", "Yours", "Garage door", "1001 open")
	})
}
