package discordsim

import (
	"cmp"
	"time"
	"unicode/utf8"
)

// richEmbed is the type of every embed that a bot sends; the others are previews.
const richEmbed = "rich"

type embed struct {
	Type        string       `json:"type"`
	Title       string       `json:"title,omitempty"`
	Description string       `json:"description,omitempty"`
	URL         string       `json:"url,omitempty"`
	Timestamp   string       `json:"timestamp,omitempty"`
	Color       int          `json:"color,omitempty"`
	Author      embedAuthor  `json:"author,omitzero"`
	Footer      embedFooter  `json:"footer,omitzero"`
	Image       media        `json:"image,omitzero"`
	Thumbnail   media        `json:"thumbnail,omitzero"`
	Fields      []embedField `json:"fields,omitempty"`
}

type embedAuthor struct {
	Name string `json:"name"`
	URL  string `json:"url,omitempty"`
}

type embedFooter struct {
	Text string `json:"text"`
}

type media struct {
	URL string `json:"url"`
}

type embedField struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Inline bool   `json:"inline"`
}

func checkEmbeds(embeds []embed) *refusal {
	total := 0
	for i, e := range embeds {
		if err := e.check(at("embeds", i)); err != nil {
			return err
		}
		total += e.length()
	}
	if total > 6000 {
		return invalid("embeds", "must hold 6000 characters or fewer in all, not %d", total)
	}
	return checkCount("embeds", len(embeds), 0, 10)
}

func (e embed) length() int {
	n := utf8.RuneCountInString(e.Title + e.Description + e.Author.Name + e.Footer.Text)
	for _, f := range e.Fields {
		n += utf8.RuneCountInString(f.Name + f.Value)
	}
	return n
}

func (e embed) check(path string) *refusal {
	if e.length() == 0 && e.Image.URL == "" && e.Thumbnail.URL == "" {
		return invalid(path+".description", "is required in an embed that shows nothing else")
	}
	if _, err := time.Parse(time.RFC3339, e.Timestamp); err != nil && e.Timestamp != "" {
		return invalid(path+".timestamp", "must be an ISO 8601 time")
	}
	for i, f := range e.Fields {
		field := at(path+".fields", i)
		if err := cmp.Or(checkText(field+".name", f.Name, 1, 256), checkText(field+".value", f.Value, 1, 1024)); err != nil {
			return err
		}
	}
	return cmp.Or(
		checkText(path+".title", e.Title, 0, 256),
		checkText(path+".description", e.Description, 0, 4096),
		checkText(path+".footer.text", e.Footer.Text, 0, 2048),
		checkText(path+".author.name", e.Author.Name, 0, 256),
		checkCount(path+".fields", len(e.Fields), 0, 25),
		checkCount(path+".color", e.Color, 0, 0xFFFFFF),
		checkURL(path+".url", e.URL, 2048),
		checkURL(path+".author.url", e.Author.URL, 2048),
		checkURL(path+".image.url", e.Image.URL, 2048, "attachment"),
		checkURL(path+".thumbnail.url", e.Thumbnail.URL, 2048, "attachment"),
	)
}
