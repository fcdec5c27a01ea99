package daemon

import (
	"net/http"
)

// logged names a call by its route, since a path may hold what a caller typed.
func (d *daemon) logged(mux *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began := d.Clock.Now()
		mux.ServeHTTP(w, r)
		d.Log.Debug("a call ended", "route", r.Pattern, "from", r.RemoteAddr, "took", d.Clock.Since(began))
	})
}
