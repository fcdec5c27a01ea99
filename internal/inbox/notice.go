package inbox

import (
	"net/url"
	"strings"
	"time"
)

// maxNotice keeps a notice small enough for a cookie.
const maxNotice = 1000

// leaveNotice carries a notice across the redirect that follows an action.
func (v visit) leaveNotice(notice string) {
	if len(notice) > maxNotice {
		notice = strings.ToValidUTF8(notice[:maxNotice], "") + "…"
	}
	v.door.setCookie(v.w, v.Request, "notice", url.QueryEscape(notice), time.Minute)
}

// takeNotice returns, once, what leaveNotice left for this page.
func (v visit) takeNotice() string {
	left := v.door.cookieValue(v.Request, "notice")
	if left == "" {
		return ""
	}
	v.door.setCookie(v.w, v.Request, "notice", "", 0)
	notice, _ := url.QueryUnescape(left) // One that is damaged is dropped.
	return notice
}
