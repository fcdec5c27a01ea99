package backend

import (
	"slices"
	"sync"

	"messrelay/store"
)

// Watchers are the callers of a Watch. It stays locked while they are told, so
// that none is called after its stop. The zero value is ready.
type Watchers[News any] struct {
	mu  sync.Mutex
	all []*func(store.Tenant, News)
}

// Add has notify called until stop is.
func (w *Watchers[News]) Add(notify func(store.Tenant, News)) (stop func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.all = append(w.all, &notify)
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.all = slices.DeleteFunc(w.all, func(each *func(store.Tenant, News)) bool { return each == &notify })
	}
}

// Tell passes news to every watcher, in order.
func (w *Watchers[News]) Tell(tenant store.Tenant, news ...News) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, each := range news {
		for _, notify := range w.all {
			(*notify)(tenant, each)
		}
	}
}
