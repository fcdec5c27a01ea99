package relay_test

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
	"messrelay/mess"
)

func TestAFileOverTheLimitIsSaidToBothSidesAndItsTextKept(t *testing.T) {
	inEachChat(t, func(r *rig) {
		r.tenant.Limits.Attachment = 100
		ref := r.start().ask("intent: Closed?, response_hint: file")
		card := r.delivered(ref)
		r.chat.Reply(r.ana, card, "Here you are", sim.File{Name: "big.txt", Data: []byte(strings.Repeat("x", 101))})
		r.told(r.ana, card, "big.txt is too big (the limit is 100 bytes)")
		same(r, "what the agent has", strings.TrimSpace(r.said(ref)), "Here you are\nerror: big.txt was not received: it is over the limit of 100 bytes.")
		same(r, "status", r.status(ref), mess.Claimed)
	})
}

func TestAnAcknowledgedPhotoSurvivesARestartBeforeItsDownload(t *testing.T) {
	r, server := discordRig(t, discordsim.Options{})
	ref := r.start().ask("intent: Closed?, response_hint: file")
	card := r.delivered(ref)
	r.chat.Inject(sim.Fault{Call: sim.Download, Effect: sim.Unavailable})
	reply := r.chat.Reply(r.ana, card, "", sim.File{Name: "list.txt", Data: []byte("eggs")})
	r.await("the first try has failed", func() bool { return r.chat.Calls(sim.Download) == 1 })
	r.stop()
	server.ExpireLinks()
	r.start().pass("it is done", func() bool { return r.status(ref) == mess.Completed })
	r.delivered(ref)
	same(r, "attachments", len(r.view(ref).Thread.Attachments), 1)
	same(r, "reactions", slices.ContainsFunc(r.chat.Thread(card), func(m sim.Message) bool { return m.ID == reply.ID && len(m.Reactions) == 1 }), true)
}

func TestADownloadOutlastsAnOutage(t *testing.T) {
	inEachChat(t, func(r *rig) {
		ref := r.start().ask("intent: Closed?, response_hint: file")
		card := r.delivered(ref)
		r.chat.Inject(sim.Fault{Call: sim.Download, Effect: sim.Unavailable, Times: 8})
		r.chat.Reply(r.ana, card, "", sim.File{Name: "list.txt", Data: []byte("eggs")})
		r.await("the first try has failed", func() bool { return r.chat.Calls(sim.Download) == 1 })
		r.chat.SetReachable(false)
		r.settle("the relay knows that it is offline", func() bool { return len(r.view(ref).Problems) > 0 })
		r.pass("the reply is applied", func() bool { return r.status(ref) != mess.Pending })
		same(r, "attachments", len(r.view(ref).Thread.Attachments), 1)
	})
}

func TestAFileThatIsRefusedHoldsUpNoCard(t *testing.T) {
	t.Parallel()
	r, server := discordRig(t, discordsim.Options{})
	server.SetPermission(r.chat.Channel(), discordsim.AttachFiles, false)
	ref := r.start().ask(`intent: Buy these, context: [{file: "data:text/plain;base64,` + base64.StdEncoding.EncodeToString([]byte("eggs")) + `"}]`)
	next := r.ask("intent: Closed?")
	r.told(r.ana, r.delivered(ref), "I can't show it here.")
	r.delivered(next)
}
