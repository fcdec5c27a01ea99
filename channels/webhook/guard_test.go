package webhook

import (
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"messrelay/channels"
)

func TestAForeignURLReachesLoopbackOnlyIfAllowed(t *testing.T) {
	r := newReceiver(t)
	for _, address := range []string{r.url, strings.Replace(r.url, "127.0.0.1", "localhost", 1)} {
		_, err := open(t, address, Options{Foreign: true}).PostCard(t.Context(), "", sampleCard(t, ""))
		fails(t, err, channels.Broken, "allow_private_webhooks")
	}
	if len(r.got) > 0 {
		t.Fatal("the server was reached")
	}
	post(t, open(t, r.url, Options{Foreign: true, Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}}), sampleCard(t, ""))
	r.next()
}

func TestARedirectIsNotFollowed(t *testing.T) {
	first, second := newReceiver(t), newReceiver(t)
	first.answer = func(w http.ResponseWriter) {
		w.Header().Set("Location", second.url)
		w.WriteHeader(http.StatusTemporaryRedirect)
	}
	_, err := open(t, first.url, Options{}).PostCard(t.Context(), "", sampleCard(t, ""))
	fails(t, err, channels.Broken, "redirects are not followed")
	if len(second.got) > 0 {
		t.Error("the second server was reached")
	}
}
