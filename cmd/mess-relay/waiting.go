package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"messrelay/internal/terminal"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// waiting is what ask and wait share.
type waiting struct {
	*asker
	noWait  bool
	timeout duration
	save    saveFlag
	// link signs in to the request's page.
	link string
}

func (w *waiting) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&w.noWait, "no-wait", false, "print the ref and return at once")
	cmd.Flags().VarP(&w.timeout, "timeout", "t", "stop waiting after this long, such as 90s or 1h30m; the request stays open")
	w.save.add(cmd)
}

// open finds every mistake in the flags before anybody is asked.
func (w *waiting) open(cmd *cobra.Command) (err error) {
	if w.noWait && (cmd.Flags().Changed("timeout") || w.save.dir != "") {
		return usageError(cmd, errors.New(`--no-wait does not go with --timeout or --save: give those to "wait" later`))
	}
	if err := w.save.check(); err != nil {
		return err
	}
	w.asker, err = openAsker(cmd)
	return err
}

func (w *waiting) follow(cmd *cobra.Command, view requests.View) error {
	ctx, screen, ref := cmd.Context(), progress(cmd), string(view.Thread.Ref)
	watcher := terminal.Watcher{
		Exchange: w.agent, View: view, Screen: screen,
		Send: func(ctx context.Context, item mess.Item) (requests.View, error) { return w.steer(ctx, ref, item) },
	}
	if w.noWait {
		_ = watcher.AwaitCards(ctx) // The request stands, so its ref must be printed.
		return printResult(cmd, w.summarize(watcher.View), func(out *terminal.Screen) { out.Linef("%s", ref) })
	}
	if !wantsJSON(cmd) {
		watcher.Keyboard = terminal.NewKeyboard(cmd.InOrStdin(), screen)
	}
	limited := ctx
	if cmd.Flags().Changed("timeout") {
		var cancel func()
		limited, cancel = context.WithTimeout(ctx, time.Duration(w.timeout))
		defer cancel()
	}
	err := watcher.Watch(limited, "Waiting for the answer. Ctrl-C stops waiting and leaves the request open.")
	if err != nil && limited.Err() == nil {
		return fmt.Errorf("%w; the request stands, so go on with `%s`", err, terminal.Command("wait", ref))
	}
	if terminal.Settled(watcher.View.Thread) {
		return w.finish(cmd, watcher.View)
	}

	code, state, next := exitTimedOut, "No answer yet.", terminal.Command("wait", ref)
	switch status := watcher.View.Thread.Status; {
	case ctx.Err() != nil:
		code, state = exitInterrupted, "Stopped waiting."
	case status == mess.NeedsInput:
		code, state, next = exitNeedsInput, "They need your answer.", next+" --answer TEXT"
	case status == mess.NeedsConfirmation:
		code, state, next = exitNeedsInput, "They need your go-ahead.", next+" --go-ahead"
	}
	screen.Linef("%s\n  To go on:       %s", state, next)
	if !watcher.View.Thread.Status.Final() {
		screen.Linef("  To withdraw it: %s", terminal.Command("cancel", ref))
	}
	if err := printResult(cmd, w.summarize(watcher.View), func(*terminal.Screen) {}); err != nil {
		return err
	}
	return code
}

func (w *waiting) summarize(view requests.View) terminal.Request {
	request := terminal.Summarize(view)
	request.Link = w.link
	return request
}

func (w *waiting) finish(cmd *cobra.Command, view requests.View) error {
	request, screen := w.summarize(view), progress(cmd)
	unsaved := w.save.files(cmd.Context(), w.agent, request)
	for _, file := range request.Files {
		if file.Path != "" {
			screen.Linef("Saved %s", file)
		} else {
			screen.Linef("Received %s", file)
		}
	}
	if len(request.Files) > 0 && w.save.dir == "" {
		screen.Line(terminal.Dim.Of("To save: " + terminal.Command("show", string(request.Ref), "--save", ".")))
	}
	err := printResult(cmd, request, func(out *terminal.Screen) {
		if request.Answer != "" {
			out.Linef("%s", request.Answer)
		}
	})
	if err != nil {
		return err
	}
	// If this fails, the request only stays unread.
	_, _ = ops.Read.Call(cmd.Context(), w.agent, requests.Lookup{Ref: string(request.Ref)})
	if unsaved == nil && (!view.Thread.Status.Succeeded() || terminal.LacksYes(view.Thread)) {
		return exitRefused
	}
	return unsaved
}
