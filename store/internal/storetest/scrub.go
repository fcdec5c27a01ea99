package storetest

import "messrelay/store"

func scrubbing(s *subject) {
	kept, erased := s.putBlob("kept"), s.putBlob("erased")
	s.tenant = "lab"
	s.putBlob("erased")
	s.tenant = "home"
	s.together(func(i int) error {
		if i%8 == 0 {
			return s.store.Scrub(s.Context(), s.tenant, []string{erased, erased, "", "../lab/" + erased, sha256Of("never put")})
		}
		_, err := s.try(creating())
		if err == nil {
			_, _, err = s.store.List(s.Context(), s.tenant, store.Query{})
		}
		return err
	})
	s.ok(s.store.Scrub(s.Context(), s.tenant, nil))
	s.reopen()
	equal(s, "records", len(s.allPages(store.Query{})), writers-writers/8)
	equal(s, "blob bytes", s.usage().BlobBytes, 4)
	equal(s, "the kept blob", s.readBlob(kept), "kept")
	_, err := s.store.OpenBlob(s.Context(), s.tenant, erased)
	s.fails(err, store.ErrNotFound)
	s.tenant = "lab"
	equal(s, "another tenant's", s.readBlob(erased), "erased")
}
