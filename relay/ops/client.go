//nolint:revive // Each method is documented on its service.
package ops

import (
	"context"
	"io"

	"messrelay/mess"
	"messrelay/relay/admin"
	"messrelay/relay/auth"
	"messrelay/relay/deliveries"
	"messrelay/relay/internal/journal"
	"messrelay/relay/mail"
	"messrelay/relay/notes"
	"messrelay/relay/requests"
)

// Client has operations as methods, so that a door can ask for an interface of those that it
// uses. Any operation can be called without one, by its row's Call.
type Client struct{ Conn }

func (c Client) Send(ctx context.Context, in requests.Sending) (requests.Receipt, error) {
	return Send.Call(ctx, c, in)
}

func (c Client) List(ctx context.Context, in requests.Query) (requests.Page, error) {
	return List.Call(ctx, c, in)
}

func (c Client) Get(ctx context.Context, in requests.Lookup) (requests.View, error) {
	if in.MarkRead {
		return Read.Call(ctx, c, in)
	}
	return Get.Call(ctx, c, in)
}

func (c Client) Act(ctx context.Context, in requests.Action) (requests.Outcome, error) {
	return Act.Call(ctx, c, in)
}

func (c Client) Open(ctx context.Context, in requests.File) (io.ReadCloser, error) {
	return Open.Call(ctx, c, in)
}

func (c Client) Upload(ctx context.Context, name string, content io.Reader) (mess.Attachment, error) {
	return Upload.Call(ctx, c, requests.Upload{Name: name, Content: content})
}

func (c Client) Wait(ctx context.Context, in requests.Wait) (requests.Waited, error) {
	return Wait.Call(ctx, c, in)
}

func (c Client) Follow(ctx context.Context, changed func(requests.Change)) error {
	_, err := Follow.Call(ctx, c, changed)
	return err
}

func (c Client) Catalog(ctx context.Context) (requests.Catalog, error) {
	return Catalog.Call(ctx, c, struct{}{})
}

func (c Client) Notify(ctx context.Context, in notes.Message) (requests.Sent, error) {
	return Notify.Call(ctx, c, in)
}

func (c Client) Dispatches(ctx context.Context, ref string) (deliveries.Dispatches, error) {
	if ref == "" {
		return Undelivered.Call(ctx, c, deliveries.Lookup{})
	}
	return Dispatches.Call(ctx, c, deliveries.Lookup{Ref: ref})
}

func (c Client) Settle(ctx context.Context, in deliveries.Settlement) (deliveries.Dispatch, error) {
	return Settle.Call(ctx, c, in)
}

func (c Client) Health(ctx context.Context) (admin.Health, error) {
	return Health.Call(ctx, c, struct{}{})
}

func (c Client) SignIn(ctx context.Context, in auth.SignIn) (auth.SignInLink, error) {
	return SignIn.Call(ctx, c, in)
}

func (c Client) CreateToken(ctx context.Context, in auth.Grant) (auth.Issued, error) {
	return CreateToken.Call(ctx, c, in)
}

func (c Client) Tokens(ctx context.Context) ([]auth.Token, error) {
	list, err := Tokens.Call(ctx, c, struct{}{})
	return list.Tokens, err
}

func (c Client) RevokeTokens(ctx context.Context, idOrName string) ([]auth.Token, error) {
	list, err := RevokeTokens.Call(ctx, c, admin.Revocation{IDOrName: idOrName})
	return list.Tokens, err
}

func (c Client) Journal(ctx context.Context, in journal.Query) (journal.Page, error) {
	return Journal.Call(ctx, c, in)
}

func (c Client) Import(ctx context.Context, name string, content io.Reader) (admin.Imported, error) {
	return Import.Call(ctx, c, requests.Upload{Name: name, Content: content})
}

func (c Client) Export(ctx context.Context, in admin.Export) (io.ReadCloser, error) {
	return Export.Call(ctx, c, in)
}

func (c Client) Agents(ctx context.Context, in mail.Paging) (mail.Page[mail.Agent], error) {
	return Agents.Call(ctx, c, in)
}

func (c Client) Agent(ctx context.Context, name string) (mail.Agent, error) {
	return Agent.Call(ctx, c, mail.Lookup{Name: name})
}

func (c Client) RegisterAgent(ctx context.Context, in mail.Registration) (mail.Agent, error) {
	return RegisterAgent.Call(ctx, c, in)
}

func (c Client) UnregisterAgent(ctx context.Context, in mail.Registration) (mail.Agent, error) {
	return UnregisterAgent.Call(ctx, c, in)
}

func (c Client) SetStatus(ctx context.Context, text string) (mail.Agent, error) {
	return SetStatus.Call(ctx, c, mail.Status{Text: text})
}

func (c Client) SendMail(ctx context.Context, in mail.Letter) (mail.Posted, error) {
	return SendMail.Call(ctx, c, in)
}

func (c Client) ReadMail(ctx context.Context, in mail.Query) (mail.Page[mail.Message], error) {
	return ReadMail.Call(ctx, c, in)
}

func (c Client) MarkRead(ctx context.Context, ids []mess.Ref) error {
	_, err := MarkRead.Call(ctx, c, mail.Reading{IDs: ids})
	return err
}

func (c Client) WaitForMail(ctx context.Context, in mail.Wait) (mail.Waited, error) {
	return WaitForMail.Call(ctx, c, in)
}

func (c Client) Rooms(ctx context.Context, in mail.Paging) (mail.Page[mail.Room], error) {
	return Rooms.Call(ctx, c, in)
}

func (c Client) SetMember(ctx context.Context, room string, member bool) (mail.Room, error) {
	return SetMember.Call(ctx, c, mail.Membership{Room: room, Member: member})
}
