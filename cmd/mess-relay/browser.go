package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/term"
)

// onDesktop reports whether a browser started here would appear in front of the user.
func onDesktop() bool {
	if !term.IsTerminal(int(os.Stdout.Fd())) || os.Getenv("SSH_CONNECTION") != "" {
		return false
	}
	return runtime.GOOS == "darwin" || runtime.GOOS == "windows" || os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != ""
}

// startBrowser opens a secret link, which it keeps out of the process list that other users can read.
func startBrowser(ctx context.Context, link string) error {
	// A daemon elsewhere chose the link, and these programs open more than web pages.
	if !strings.HasPrefix(link, "http://") && !strings.HasPrefix(link, "https://") {
		return errors.New("the link is not a web address")
	}
	switch runtime.GOOS {
	case "windows": // It shows a command line only to its own user.
		return exec.Command("rundll32", "url.dll,FileProtocolHandler", link).Start()
	case "darwin":
		script := exec.Command("osascript")
		script.Stdin = strings.NewReader("open location " + strconv.Quote(link))
		return script.Run()
	}
	return redirectBrowser(ctx, link)
}

// redirectBrowser opens an address of its own, and sends on the first visitor who is this
// user. A file would not do, as a browser in a Snap can read none of ours.
func redirectBrowser(ctx context.Context, link string) error {
	const slowestStart = 30 * time.Second
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	ctx, sent := context.WithTimeoutCause(ctx, slowestStart, errors.New("none came for the link"))
	defer sent()
	server := &http.Server{ReadHeaderTimeout: slowestStart, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host != listener.Addr().String() || !connectedByThisUser(r.RemoteAddr, r.Host) {
			http.Error(w, "Open the link that the terminal shows.", http.StatusForbidden)
			return
		}
		w.Header().Set("Location", link)
		w.Header().Set("Content-Length", "0")
		w.WriteHeader(http.StatusSeeOther)
		_ = http.NewResponseController(w).Flush() // A browser that has gone can use the printed link.
		sent()
	})}
	defer server.Close()
	go func() { _ = server.Serve(listener) }()
	if err := exec.Command("xdg-open", "http://"+listener.Addr().String()).Start(); err != nil {
		return err
	}
	if <-ctx.Done(); errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return context.Cause(ctx)
	}
	return nil
}

// connectedByThisUser looks up the owner of a loopback connection in Linux's table of sockets.
func connectedByThisUser(from, to string) bool {
	const fromColumn, toColumn, userColumn = 1, 2, 7
	spelled := func(address string) string {
		parsed, _ := netip.ParseAddrPort(address) // net/http has made it.
		return fmt.Sprintf("%08X:%04X", binary.NativeEndian.Uint32(parsed.Addr().AsSlice()), parsed.Port())
	}
	table, _ := os.ReadFile("/proc/net/tcp") // Without it, nobody is let in.
	for line := range strings.Lines(string(table)) {
		if row := strings.Fields(line); len(row) > userColumn && row[fromColumn] == spelled(from) && row[toColumn] == spelled(to) {
			return row[userColumn] == strconv.Itoa(os.Getuid())
		}
	}
	return false
}
