package mail

import (
	"cmp"

	"messrelay/mess"
)

const defaultPage = 20

func checkPaging(p Paging) (Paging, error) {
	if p.Limit < 0 || p.Offset < 0 {
		return p, mess.Refuse(mess.Invalid, "limit and offset cannot be negative")
	}
	p.Limit = min(cmp.Or(p.Limit, defaultPage), MaxPage)
	return p, nil
}

func pageOf[T any](all []T, p Paging) Page[T] {
	rest := all[min(p.Offset, len(all)):]
	return Page[T]{Rows: append([]T{}, rest[:min(p.Limit, len(rest))]...), More: len(rest) > p.Limit}
}

// span is a page of a list of positions that is too long to write out.
func span(length int, p Paging, position func(index int) int) (page Page[int]) {
	for i := p.Offset; i < length && len(page.Rows) < p.Limit; i++ {
		page.Rows, page.More = append(page.Rows, position(i)), i+1 < length
	}
	return page
}
