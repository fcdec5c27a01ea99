package mcp

import (
	"context"
	"time"

	wire "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

const progressEvery = 15 * time.Second

// reportProgress keeps clients that watch for silence from giving up on a call.
func (c *connection) reportProgress(ctx context.Context, progressToken wire.ProgressToken) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	ticker, stopped := c.Clock.NewTicker(progressEvery), make(chan struct{})
	go func() {
		defer close(stopped)
		defer ticker.Stop()
		for waited := progressEvery; ; waited += progressEvery {
			select {
			case <-ctx.Done():
				return
			case <-ticker.Chan():
			}
			params := map[string]any{"progressToken": progressToken, "progress": waited.Seconds(), "message": "Still waiting"}
			if err := server.ServerFromContext(ctx).SendNotificationToClient(ctx, string(wire.MethodNotificationProgress), params); err != nil {
				c.Log.Debug("progress was not sent", "error", err)
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}
