package storetest

import (
	"strings"

	"messrelay/store"
)

func sizes(s *subject) {
	const text = 100_000
	about := func(what string, tenant store.Tenant, texts int64) {
		s.Helper()
		bytes, err := s.store.Size(s.Context(), tenant)
		s.ok(err)
		equal(s, what, bytes/text, texts)
	}
	s.put(posted(1))
	s.commit(replying(ref(1), 0, strings.Repeat("a", text)))
	s.commit(writing(store.Change{State: map[string][]byte{"profile": make([]byte, text)}}))
	about("a thread and an entry", s.tenant, 2)
	about("another tenant", "lab", 0)
	s.commit(dropping(ref(1)))
	about("the entry alone", s.tenant, 1)
}
