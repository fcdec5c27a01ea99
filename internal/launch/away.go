package launch

import (
	"context"

	"messrelay/config"
	"messrelay/relay/ops"
)

// Away reports whether the user is known to be away. It is cheap enough for every hook: it reads
// no config, tries once, and starts no daemon, as one does not go idle while the user is away.
func Away(ctx context.Context, env config.Env) bool {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	client, err := Running(ctx, env)
	if err != nil {
		return false
	}
	defer client.Close()
	status, err := ops.PromptStatus.Call(ctx, client, struct{}{})
	return err == nil && status.Away
}
