package discord

import (
	"strings"
	"unicode/utf16"

	"messrelay/channels"
	"messrelay/internal/markdown"
)

const fence = "```"

var markup = channels.Markup{Paragraph: writeParagraph, Code: writeCode}

// formatted writes plain text with details under it.
func formatted(text string, details []markdown.Block) string {
	return strings.TrimSpace(escape(text) + "\n\n" + markup.Write(details))
}

func measure(blocks []markdown.Block) int { return length(markup.Write(blocks)) }

func length(written string) int { return len(utf16.Encode([]rune(written))) }

// garbles is true of code that a block would end early on, or trim.
func garbles(code markdown.Code) bool {
	return strings.Contains(code.Text, fence) || strings.Trim(code.Text, "\n") != code.Text
}

// writeCode steps out of the block for a line that holds a fence, since nothing can be
// escaped inside one.
func writeCode(code markdown.Code) string {
	if code.IsDiff() {
		code.Language = "diff"
	} else if code.Language == "ansi" { // Its colours could hide text.
		code.Language = ""
	}
	var out []string
	var run strings.Builder
	endRun := func() {
		// An empty block would not end at its own fence.
		if strings.TrimSpace(run.String()) != "" {
			out = append(out, fence+code.Language+"\n"+run.String()+fence)
		}
		run.Reset()
	}
	for line := range code.Lines() {
		if strings.Contains(line, fence) {
			endRun()
			out = append(out, inert(line))
		} else {
			run.WriteString(line + "\n")
		}
	}
	endRun()
	return strings.Join(out, "\n")
}

func writeParagraph(p markdown.Paragraph) string {
	var out strings.Builder
	add := func(written string) {
		// The marks of neighbours must not run into one longer mark.
		if so := out.String(); so != "" && written != "" && so[len(so)-1] == written[0] && strings.ContainsAny(written[:1], "*~`") {
			out.WriteString(zeroWidthSpace)
		}
		out.WriteString(written)
	}
	// No escape works in code or a link, where a mark could end the emphasis around it.
	addVerbatim := func(written string, style markdown.Style) {
		if strings.ContainsAny(written, `*~\`) {
			style = 0
		}
		add(emphasised(written, style))
	}
	for _, span := range p {
		if span.Style.Has(markdown.Mono) {
			addVerbatim(inlineCode(span.Text), span.Style)
			continue
		}
		for line := range strings.Lines(visible(span.Text)) {
			done := 0
			for _, link := range channels.Links(line) {
				add(emphasised(inert(line[done:link.Start]), span.Style))
				addVerbatim("<"+line[link.Start:link.End]+">", span.Style)
				done = link.End
			}
			add(emphasised(inert(line[done:]), span.Style))
		}
	}
	return out.String()
}

func inlineCode(code string) string {
	switch {
	case strings.Contains(code, "``"):
		return inert(code)
	case strings.Contains(code, "`"):
		return "`` " + code + " ``"
	}
	return "`" + code + "`"
}

// inert escapes text, and lets no link start in it: one would swallow the marks that follow.
func inert(text string) string {
	var out strings.Builder
	escapeRange(&out, text, 0, len(text))
	return strings.ReplaceAll(out.String(), "://", `\://`)
}

// emphasised leaves white space outside the marks, or they would not count.
func emphasised(written string, style markdown.Style) string {
	words := strings.TrimSpace(written)
	marked := words
	for _, m := range []struct {
		style markdown.Style
		mark  string
	}{{markdown.Italic, "*"}, {markdown.Bold, "**"}, {markdown.Struck, "~~"}} {
		if style.Has(m.style) && words != "" {
			marked = m.mark + marked + m.mark
		}
	}
	return strings.Replace(written, words, marked, 1)
}
