package office

import (
	"cmp"

	"messrelay/mess"
	"messrelay/relay/mail"
)

const defaultPage = 20

func checkPaging(p mail.Paging) (mail.Paging, error) {
	if p.Limit < 0 || p.Offset < 0 {
		return p, mess.Refuse(mess.Invalid, "limit and offset cannot be negative")
	}
	p.Limit = min(cmp.Or(p.Limit, defaultPage), mail.MaxPage)
	return p, nil
}

func pageOf[T any](all []T, p mail.Paging) mail.Page[T] {
	rest := all[min(p.Offset, len(all)):]
	return mail.Page[T]{Rows: append([]T{}, rest[:min(p.Limit, len(rest))]...), More: len(rest) > p.Limit}
}

// span is a page of a list of positions that is too long to write out.
func span(length int, p mail.Paging, position func(index int) int) (page mail.Page[int]) {
	for i := p.Offset; i < length && len(page.Rows) < p.Limit; i++ {
		page.Rows, page.More = append(page.Rows, position(i)), i+1 < length
	}
	return page
}
