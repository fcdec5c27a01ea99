package main

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"messrelay/config"
	"messrelay/internal/notify"
	"messrelay/internal/secret"
	"messrelay/internal/terminal"
	"messrelay/relay/notes"
	"messrelay/relay/ops"
)

func sendCommand() *cobra.Command {
	var fields notify.Fields
	var embed bool
	var note notes.Message
	cmd := &cobra.Command{
		Use:   "send TEXT",
		Short: "Tell people something that needs no answer",
		Long: `Post a Markdown note in the tenant's chat and web inbox, and print its ref. A lone "-" reads stdin.
"deliveries REF" says whether it arrived, and "wait REF" waits for a reply.

If NOTIFY_HUMAN_INSTRUCTIONS_FILE names a JSON template, TEXT is the body, and
--status and --title are required. NOTIFY_HUMAN_WEBHOOK_URL sends it there instead.`,
		Example: `  mess-relay send "The backup has finished"
  make test 2>&1 | tail -5 | mess-relay send --status blocked --title "Tests fail" -`,
		Args:              takes(cobra.MinimumNArgs(1)),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, words []string) error {
			client, err := config.LoadClient(askerEnvironment(cmd))
			if err != nil {
				return err
			}
			if fields.Body, err = textOf(cmd, words); err != nil {
				return err
			}
			if note.Text, embed, err = composeNote(cmd, client, fields, embed); err != nil {
				return err
			}
			note.Unframed, note.Webhook = !embed, client.Notify.Webhook.Reveal()
			asker, err := openAsker(cmd)
			if err != nil {
				return err
			}
			defer asker.close()
			sent, err := ops.Notify.Call(cmd.Context(), asker.agent, note)
			if err != nil {
				return err
			}
			progress(cmd).Warnings(sent.Problems...)
			err = printResult(cmd, terminal.Summarize(sent.View), func(out *terminal.Screen) { out.Linef("%s", sent.Thread.Ref) })
			if err == nil && sent.Stuck() {
				return reported{errors.New("the note is not known to have arrived")}
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&embed, "embed", false, "post it as a card, and allow 4096 characters in place of 2000")
	flags.StringVar(&note.InReplyTo, "in-reply-to", "", "the `ref` of a note or request that this is about")
	flags.StringVar(&fields.Status, "status", "", "one of the template's statuses")
	flags.StringVar(&fields.Title, "title", "", "the template's {title}")
	flags.StringVar(&fields.Ticket, "ticket", "", "the template's {ticket}")
	flags.StringVar(&fields.Agent, "agent", "", "the template's {agent} (default MESS_AGENT_ID)")
	flags.StringVar(&fields.Model, "model", "", "the template's {model}")
	flags.StringVar(&fields.Repo, "repo", "", "the template's {repo} (default the working directory's)")
	return withJSON(cmd)
}

func composeNote(cmd *cobra.Command, client config.Client, fields notify.Fields, embed bool) (text string, asCard bool, err error) {
	client.Notify.URL = secret.Text{} // Prose is for a model, so it is not worth fetching.
	format := notify.Load(cmd.Context(), client.Notify)
	progress(cmd).Warnings(format.Warnings...)
	switch {
	case format.Broken != nil:
		return "", false, format.Broken
	case format.Template != nil:
		fields.Agent, fields.Time = cmp.Or(fields.Agent, client.AgentID), time.Now()
		text, err = format.Template.Render(fields)
		return text, format.Template.Embed, err
	case fields != notify.Fields{Body: fields.Body}:
		return "", false, usageError(cmd, errors.New("--status, --title and the like fill in a template, and NOTIFY_HUMAN_INSTRUCTIONS_FILE names none"))
	}
	return fields.Body, embed, notify.CheckProse(fields.Body, embed)
}
