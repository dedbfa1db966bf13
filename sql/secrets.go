package sql

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pgch/pgch/sqlerr"
)

const hidden = "[HIDDEN]"

// remoteFunctions take secrets. Those that pgch lacks are listed because a statement that fails is logged too.
var remoteFunctions = []string{"s3", "url", "s3cluster", "urlcluster", "gcs"}

// afterKeys matches the arguments of s3() that show that no key follows: formats, and NOSIGN.
var afterKeys = regexp.MustCompile(`(?i)^(auto|nosign|parquet|native|(nd)?json(l|lines|eachrow)?|(csv|tsv|tabseparated)(withnames(andtypes)?)?)$`)

// afterFormat matches a structure or a method of compression, and not a key that is out of place.
var afterFormat = regexp.MustCompile(`(?i)\s|^(|none|gz|gzip|zstd?|lz4|deflate|bz2)$`)

// HideSecrets returns a text, which may be cut short, without the passwords of roles, or the
// keys, passwords, headers and queries of URLs that its calls of s3() and url() hold.
func HideSecrets(text string, d Dialect) string {
	if !mayHoldSecrets(text) {
		return text
	}
	return (&hider{text: text}).hide(d)
}

// HideSecretsAndArguments also hides the arguments of EXECUTE, for use after a text that TakesSecrets.
func HideSecretsAndArguments(text string, d Dialect) string {
	return (&hider{text: text, parameterized: true}).hide(d)
}

// TakesSecrets reports whether a text has a parameter in a call of s3() or url().
func TakesSecrets(text string, d Dialect) bool {
	h := &hider{text: text}
	h.hide(d)
	return h.parameterized
}

// hideInError keeps a syntax error from quoting a secret.
func hideInError(err error, text string, d Dialect) error {
	e := *sqlerr.From(err)
	problem, near, quotes := strings.Cut(e.Message, ` at or near "`)
	near = strings.TrimLeft(near, "\"'`$/*") // what is never closed may hold whole calls
	if !quotes || !strings.HasSuffix(HideSecrets(text[:min(e.Position, len(text))], d), hidden) && HideSecrets(near, d) == near {
		return err
	}
	e.Message = syntaxErrorNear(problem, hidden).Message
	return &e
}

func (h *hider) hide(d Dialect) string {
	text := h.text
	parseAll(text, d, func(p *parser) bool { // an error ends the search
		for p.tok.kind != endToken {
			name := p.tok.key
			if p.tok.kind == quotedNameToken {
				name = lower(p.tok.text)
			}
			if h.unsafe = name == "query"; h.unsafe { // its text may be the token that is cut short
				h.keep(p.tok.end)
			}
			if h.notePlace(p); (name == "password" || name == "identified") && p.tok.kind == wordToken {
				h.password(p)
				continue
			}
			p.advance()
			if h.unsafe = false; slices.Contains(remoteFunctions, name) && p.is("(") {
				h.arguments(p, name != "url")
			} else if name == "execute" && h.parameterized && p.tok.isName() {
				if p.advance(); p.is("(") {
					h.values(p)
				}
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
		if c, before := text[i], text[i-1]|0x20; c == '3' && before == 's' || c|0x20 == 'l' && before == 'r' || c|0x20 == 's' && before == 'c' ||
			c|0x20 == 'w' && before == 's' || c|0x20 == 'f' && before == 'i' {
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
	// parameterized says that a parameter may stand for a secret.
	parameterized bool
	// inRole is set within a statement that defines a role.
	inRole bool
}

// notePlace follows where such statements begin and end.
func (h *hider) notePlace(p *parser) {
	if p.is(";") {
		h.inRole = false
	} else if p.isAny("create", "alter", "replace") {
		noun := p.peek(1).key
		h.inRole = h.inRole || noun == "role" || noun == "user" || noun == "group"
	}
}

// afterPassword are the words that show that a password has ended, and had no stray quote in it.
var afterPassword = strings.Fields("; ) valid connection in role user admin default settings host on rename db table where query port")

// password reads from the word PASSWORD or IDENTIFIED. Unless a whole string follows,
// a statement that defines a role may have its password anywhere, and all the rest is hidden.
func (h *hider) password(p *parser) {
	h.keep(p.tok.end)
	h.unsafe = true
	if p.advance(); p.accept("with") && p.tok.kind == wordToken {
		p.advance()
	}
	p.accept("by")
	secret := p.tok
	if secret.kind != stringToken && (!h.inRole || p.is("null")) {
		h.unsafe = false
		return
	}
	p.advance()
	if next := p.tok.key; secret.kind == stringToken &&
		(p.tok.kind == endToken || slices.Contains(afterPassword, next) || slices.Contains(roleFlags, strings.TrimPrefix(next, "no"))) {
		h.replace(secret.start, secret.end, hidden)
		h.unsafe = false
		return
	}
	for p.tok.kind != endToken {
		p.advance()
	}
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
			h.parameterized = h.parameterized || p.tok.kind == paramToken
			end, tokens = p.tok.end, tokens+1
		}
		switch plain := tokens == 1 && first.kind != quotedNameToken; {
		case tokens == 0 || first.kind == paramToken && plain:
		case position == 0 && plain:
			if shown := hideInURL(first.text, mayBeKey); shown != first.text {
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

// values hides all from an opening parenthesis to the closing one.
func (h *hider) values(p *parser) {
	h.keep(p.tok.end)
	h.unsafe = true
	for depth := 1; depth > 0; {
		switch p.advance(); {
		case p.tok.kind == endToken:
			return
		case p.is("("):
			depth++
		case p.is(")"):
			depth--
		}
	}
	h.replace(h.done, p.tok.start, hidden)
	h.unsafe = false
}

// userInfo matches a name with any password, even in a URL that is invalid for want of a scheme or of escapes.
var userInfo = regexp.MustCompile(`(?s)^(\w+://)?(?:[^/:\[]*:\d*[^\d/].*|[^/]*)@`)

// hideInURL takes a question mark for a wildcard, if there can be such, unless a parameter follows.
func hideInURL(url string, wildcards bool) string {
	url = userInfo.ReplaceAllString(url, "${1}"+hidden+"@")
	if before, query, _ := strings.Cut(url, "?"); strings.Contains(query, "=") || query != "" && !wildcards {
		return before + "?" + hidden
	}
	return url
}
