package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"messrelay/channels"
	"messrelay/internal/launch"
	"messrelay/internal/terminal"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

// acting makes cmd do what a person does with a button or a reply.
func acting(action channels.Action, cmd *cobra.Command) *cobra.Command {
	var name string
	var paths, values []string
	cmd.Long += "\n\n" + `REF may be "last" for the newest request, and the text "-" for stdin.`
	cmd.Args, cmd.ValidArgsFunction = refFirst, completeRefs(store.Open)
	cmd.Flags().StringArrayVarP(&paths, "file", "f", nil, "send the photo or file at this `path`; may be repeated")
	cmd.Flags().Var((*personName)(&name), "as", "act under this `name` (default your user name)")
	if action == channels.ActDone {
		cmd.Flags().StringArrayVar(&values, "value", nil, "fill in one field of the form, as `name=value`; may be repeated")
	}

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		ctx, a := cmd.Context(), requests.Action{Action: action}
		if a.Text, err = textOf(cmd, args[1:]); err != nil {
			return err
		}
		if action == channels.ActReply && strings.TrimSpace(a.Text) == "" && len(paths) == 0 {
			return usageError(cmd, errors.New("the reply is empty: give text after the ref, or --file"))
		}
		if a.Values, err = formValues(values); err != nil {
			return usageError(cmd, err)
		}
		exchange, err := openExchange(cmd, launch.Options{Owner: true, Name: name})
		if err != nil {
			return err
		}
		defer exchange.Close()
		if a.Ref, err = orNewest(ctx, exchange, args[0]); err != nil {
			return err
		}
		if action == channels.ActApprove {
			a.Round = roundOf(ctx, exchange, a.Ref)
		}
		for _, path := range paths {
			file, err := upload(ctx, exchange, path)
			if err != nil {
				return err
			}
			a.Files = append(a.Files, file)
		}
		outcome, err := ops.Act.Call(ctx, exchange, a)
		if err != nil {
			return err
		}
		if t := outcome.Thread; action == channels.ActDone && len(t.Request().Form) > 0 && !t.Status.Final() {
			return mess.Refuse(mess.Invalid, "%s", outcome.Notice)
		}
		request := terminal.Summarize(outcome.View)
		request.Notice = outcome.Notice
		return printResult(cmd, request, func(out *terminal.Screen) {
			out.Line(terminal.Plain.Of(outcome.Notice), terminal.Dim.Of(" ("+string(request.Ref)+" is "+string(request.Status)+")"))
		})
	}
	return withJSON(cmd)
}

// formValues reads each --value. Without any, the result is null.
func formValues(flags []string) (values mess.Value, _ error) {
	var fields []mess.Field
	for _, flag := range flags {
		name, value, found := strings.Cut(flag, "=")
		if !found || !values.Get(name).IsZero() {
			return values, fmt.Errorf("--value %q: give each field once, as name=value", flag)
		}
		fields = append(fields, mess.Field{Key: name, Value: mess.Text(value)})
		values = mess.Map(fields...)
	}
	return values, nil
}

func upload(ctx context.Context, to ops.Conn, path string) (mess.Attachment, error) {
	file, err := openFile(path)
	if err != nil {
		return mess.Attachment{}, err
	}
	defer file.Close()
	return ops.Upload.Call(ctx, to, requests.Upload{Name: filepath.Base(path), Content: file})
}
