package discordsim

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// messageRequest is what the bot sends to create or change a message, by any route.
type messageRequest struct {
	Content         optional[string]              `json:"content"`
	Embeds          optional[[]embed]             `json:"embeds"`
	Components      optional[[]component]         `json:"components"`
	Attachments     optional[[]attachmentRequest] `json:"attachments"`
	Flags           optional[int]                 `json:"flags"`
	AllowedMentions *allowedMentions              `json:"allowed_mentions"`
}

type attachmentRequest struct {
	ID       json.Number `json:"id"`
	Filename string      `json:"filename"`
}

// needs lists the permissions that the content takes, beyond sending.
func (req messageRequest) needs(r *request) Permission {
	var p Permission
	if len(req.Embeds.value) > 0 {
		p |= EmbedLinks
	}
	if len(r.files) > 0 {
		p |= AttachFiles
	}
	return p
}

// compose applies a request to a new or an existing message, or refuses it and
// changes nothing.
func (s *Server) compose(m *message, r *request, req messageRequest) *refusal {
	if req.AllowedMentions == nil {
		s.Violate("%s: no allowed_mentions, so the text decides who is pinged", r.route.pattern)
	}
	flags := m.flags | req.Flags.value&(flagSilent|flagComponentsV2)
	if req.Flags.set {
		flags = flags&^flagSuppressEmbeds | req.Flags.value&flagSuppressEmbeds
	}
	uploads, err := s.uploadsAfter(m, r, req.Attachments)
	next := body{
		content:    strings.TrimSpace(req.Content.or(m.content)),
		embeds:     req.Embeds.or(m.embeds),
		components: req.Components.or(m.components),
		uploads:    uploads,
	}
	if err := cmp.Or(err, req.AllowedMentions.check(), next.check(flags&flagComponentsV2 != 0)); err != nil {
		return err
	}
	for i := range req.Embeds.value {
		next.embeds[i].Type = richEmbed
	}
	numberComponents(next.components)
	m.body, m.flags = next, flags&^flagLoading
	m.mentions = s.findMentions(m, req.AllowedMentions)
	return nil
}

// uploadsAfter keeps the old files that the request lists, or all if it has no
// list, and adds the new ones.
func (s *Server) uploadsAfter(m *message, r *request, listed optional[[]attachmentRequest]) ([]*upload, *refusal) {
	var uploads []*upload
	if !listed.set || listed.value == nil {
		uploads = slices.Clone(m.uploads)
	}
	files := slices.Clone(r.files)
	for i, a := range listed.value {
		old := slices.IndexFunc(m.uploads, func(u *upload) bool { return u.ID == a.ID.String() })
		fresh := slices.IndexFunc(files, func(f filePart) bool { return f.index == a.ID.String() })
		switch {
		case old >= 0:
			uploads = append(uploads, m.uploads[old])
		case fresh >= 0:
			files[fresh].Name = cmp.Or(a.Filename, files[fresh].Name)
		default:
			return nil, invalid(at("attachments", i), "names no uploaded file")
		}
	}
	for _, f := range files {
		uploads = append(uploads, s.addUpload("attachments", m.channel, f.File))
	}
	return uploads, nil
}

func (b body) check(componentsV2 bool) *refusal {
	if b.content == "" && len(b.embeds)+len(b.components)+len(b.uploads) == 0 {
		return errEmptyMessage
	}
	if componentsV2 && (b.content != "" || len(b.embeds) > 0) {
		return invalid("flags", "a message with components V2 has no content and no embeds")
	}
	return cmp.Or(
		checkText("content", b.content, 0, 2000),
		checkCount("attachments", len(b.uploads), 0, 10),
		checkEmbeds(b.embeds),
		checkMessageComponents(b.components, componentsV2),
	)
}
