package sql

import (
	"regexp"
	"strings"
)

const hidden = "[HIDDEN]"

// afterKeys matches the arguments of s3() that show that no key follows: formats, and NOSIGN.
var afterKeys = regexp.MustCompile(`(?i)^(auto|nosign|parquet|native|(nd)?json(l|lines|eachrow)?|(csv|tsv|tabseparated)(withnames(andtypes)?)?)$`)

// afterFormat matches a structure or a method of compression, and not a key that is out of place.
var afterFormat = regexp.MustCompile(`(?i)\s|^(|none|gz|gzip|zstd?|lz4|deflate|bz2)$`)

// HideSecrets returns a text, which may be cut short, without the keys, passwords,
// headers and queries of URLs that its calls of s3() and url() hold.
func HideSecrets(text string, d Dialect) string {
	if !mayHoldSecrets(text) {
		return text
	}
	h := &hider{text: text}
	parseAll(text, d, func(p *parser) bool { // an error ends the search
		for p.tok.kind != endToken {
			name := p.tok.key
			if p.tok.kind == quotedNameToken {
				name = lower(p.tok.text)
			}
			if h.unsafe = name == "query"; h.unsafe { // its text may be the token that is cut short
				h.keep(p.tok.end)
			}
			p.advance()
			if h.unsafe = false; (name == "s3" || name == "url") && p.is("(") {
				h.arguments(p, name == "s3")
			} else if name == "query" && p.tok.kind == stringToken { // a dictionary's
				if shown := HideSecrets(p.tok.text, d); shown != p.tok.text {
					h.replace(p.tok.start, p.tok.end, shown)
				}
			}
		}
		return true
	})
	if h.unsafe {
		return h.out.String() + hidden
	}
	return h.out.String() + text[h.done:]
}

// mayHoldSecrets spares most statements a second pass of the lexer.
func mayHoldSecrets(text string) bool {
	for i := 1; i < len(text); i++ {
		if c, before := text[i], text[i-1]|0x20; c == '3' && before == 's' || c|0x20 == 'l' && before == 'r' {
			return true
		}
	}
	return false
}

type hider struct {
	text string
	out  strings.Builder
	// done is how much of text out stands for.
	done int
	// unsafe is set while what follows done may hold a secret.
	unsafe bool
}

func (h *hider) keep(end int) {
	h.out.WriteString(h.text[h.done:end])
	h.done = end
}

func (h *hider) replace(start, end int, value string) {
	h.keep(start)
	h.out.WriteString(Format(&Literal{Kind: String, Text: value}))
	h.done = end
}

// arguments reads from the opening parenthesis of a call to the closing one.
func (h *hider) arguments(p *parser, mayBeKey bool) {
	h.unsafe = true
	for position := 0; !p.is(")"); position++ {
		h.keep(p.tok.end)
		p.advance()
		first, end, tokens := p.tok, p.tok.start, 0
		for depth := 0; depth > 0 || !p.isAny(",", ")"); p.advance() {
			switch {
			case p.tok.kind == endToken:
				return
			case p.is("("):
				depth++
			case p.is(")"):
				depth--
			}
			end, tokens = p.tok.end, tokens+1
		}
		switch plain := tokens == 1 && first.kind != quotedNameToken; {
		case tokens == 0 || first.kind == paramToken && plain:
		case position == 0 && plain:
			if shown := hideInURL(first.text); shown != first.text {
				h.replace(first.start, end, shown)
			}
		case plain && afterKeys.MatchString(first.text):
			mayBeKey = false
		case !plain || mayBeKey || !afterFormat.MatchString(first.text):
			h.replace(first.start, end, hidden)
		}
	}
	h.unsafe = false
}

func hideInURL(url string) string {
	if before, query, _ := strings.Cut(url, "?"); strings.Contains(query, "=") {
		url = before + "?" + hidden
	}
	if scheme, rest, ok := strings.Cut(url, "://"); ok {
		host, _, _ := strings.Cut(rest, "/")
		if at := strings.LastIndexByte(host, '@'); at >= 0 {
			url = scheme + "://" + hidden + rest[at:]
		}
	}
	return url
}
