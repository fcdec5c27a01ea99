package e2e

import (
	"net"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
)

// conform runs the authorization scenarios of MCP's own conformance suite, with v as its user.
func (h *hub) conform(v *visitor) {
	const suite = "testdata/node/node_modules/@modelcontextprotocol/conformance/dist/index.js"
	if _, err := os.Stat(suite); err != nil || exec.Command("node", "-e", `process.exit(+(parseInt(process.versions.node) < 22))`).Run() != nil {
		h.t.Skip("needs Node.js 22, and `npm ci` in internal/testing/e2e/testdata/node")
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	h.must(err)
	port := strconv.Itoa(free.Addr().(*net.TCPAddr).Port)
	h.must(free.Close())

	p := h.launch(exec.CommandContext(h.ctx, "node", suite, "authorization", "--url", h.url, "--client-id", h.app("Conformance").id, "--port", port))
	consentPage := regexp.MustCompile(`(?m)^http\S+/oauth/authorize\S+\n`)
	h.eventually("the suite asks for consent", func() bool { return p.ended() || strings.Contains(p.stdout.String(), "Callback server started") })
	if page := consentPage.FindString(p.stdout.String()); page != "" {
		v.load(v.connect(page[:len(page)-1], "").is(303).header.Get("Location"), nil).is(200)
	}
	contains(h.t, p.wait().is(h.t, 0).stdout, "0 failed", "authorization-code-grant: 1 passed")
}
