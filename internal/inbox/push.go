package inbox

import (
	"embed"
	"net/http"

	"messrelay/channels"
	"messrelay/relay/auth"
	"messrelay/relay/devices"
	"messrelay/relay/ops"
)

//go:embed push
var app embed.FS

// appFiles make the inbox installable. Their addresses never change, since a browser keeps
// them, and the worker's must be at the root to serve every page.
var appFiles = map[string]string{
	"manifest.json": "application/manifest+json", "worker.js": "text/javascript; charset=utf-8",
	"icon-192.png": "image/png", "icon-512.png": "image/png", "badge.png": "image/png",
}

func (s site) pushRoutes(mux *http.ServeMux) {
	for name, contentType := range appFiles {
		mux.HandleFunc("GET /"+name, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", contentType)
			http.ServeFileFS(w, r, app, "push/"+name)
		})
	}
	mux.Handle("GET /push/key", s.private(Visit.showPushKey))
	mux.Handle("POST /push", s.private(Visit.subscribe))
}

func (v Visit) showPushKey() error {
	key, err := ops.PushKey.Call(v.Context(), v.exchange, struct{}{})
	if err == nil {
		writeText(v.W, http.StatusOK, key)
	}
	return err
}

// subscribe takes the browser's subscription, which it sends on every visit, or an empty one.
func (v Visit) subscribe() (err error) {
	if err := v.readPlainForm(); err != nil {
		return err
	}
	to := channels.Subscription{Endpoint: v.PostFormValue("endpoint"), P256dh: v.PostFormValue("p256dh"), Auth: v.PostFormValue("auth")}
	switch known := v.Pass.Device; {
	case to != known.Subscription:
		_, err = ops.Subscribe.Call(v.Context(), v.exchange, devices.Subscribing{Session: v.Pass, To: to})
	case known.Gone:
		return auth.ErrDeviceGone
	}
	if err == nil {
		v.W.WriteHeader(http.StatusNoContent)
	}
	return err
}
