package fn

import (
	"html"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pgch/pgch/column"
)

func init() {
	text := column.TypeString
	registerFamily(stringCategory,
		Function{Name: "encodeXMLComponent", Signature: "encodeXMLComponent(string)", Description: "Escapes angle brackets, ampersands and quotes.",
			Example: "encodeXMLComponent('a<b')", Answer: "a&lt;b", Bind: fixed(rewriteText(text, appendXMLEscaped))},
		Function{Name: "decodeXMLComponent", Signature: "decodeXMLComponent(string)", Description: "Reads XML's five named entities, and those by number.",
			Example: "decodeXMLComponent('&lt;&#65;')", Answer: "<A", Bind: fixed(decodingEntities(xmlEntity))},
		Function{Name: "decodeHTMLComponent", Signature: "decodeHTMLComponent(string)", Description: "Reads HTML's named entities, and those by number.",
			Example: "decodeHTMLComponent('5&euro;')", Answer: "5€", Bind: fixed(decodingEntities(htmlEntity))},
		Function{Name: "extractTextFromHTML", Signature: "extractTextFromHTML(string)",
			Description: "The words of a page, one space apart, without tags, comments, scripts and styles. Entities stay as they are.",
			Example:     "extractTextFromHTML('<p>a</p> <i>b</i>')", Answer: "a b", Bind: fixed(rewriteText(text, appendPageText))})
}

var xmlEscapes = [256]string{'<': "&lt;", '>': "&gt;", '&': "&amp;", '"': "&quot;", '\'': "&apos;"}

func appendXMLEscaped(text []byte, s string) []byte {
	start := 0
	for i := range len(s) {
		if escape := xmlEscapes[s[i]]; escape != "" {
			text, start = append(append(text, s[start:i]...), escape...), i+1
		}
	}
	return append(text, s[start:]...)
}

// xmlEntity returns what an entity such as "&lt;" stands for, or else the entity.
func xmlEntity(entity string) string {
	const escaped = `<>&"'`
	for i := range len(escaped) {
		if xmlEscapes[escaped[i]] == entity {
			return escaped[i : i+1]
		}
	}
	return entity
}

func htmlEntity(entity string) string {
	// Package html also reads a name that the entity merely starts with, and leaves the rest.
	if meaning := html.UnescapeString(entity); meaning == ";" || !strings.HasSuffix(meaning, ";") {
		return meaning
	}
	return entity
}

// decodingEntities leaves alone whatever it does not know.
func decodingEntities(named func(entity string) string) *Call {
	return rewriteText(column.TypeString, func(text []byte, s string) []byte {
		for {
			start := strings.IndexByte(s, '&')
			if start < 0 {
				return append(text, s...)
			}
			text, s = append(text, s[:start]...), s[start:]
			end := 1 + strings.IndexAny(s[1:], "&;")
			switch entity := s[:end+1]; {
			case s[end] != ';':
				text, end = append(text, '&'), 0
			case s[1] == '#':
				text = appendNumberedEntity(text, entity)
			default:
				text = append(text, named(entity)...)
			}
			s = s[end+1:]
		}
	})
}

func appendNumberedEntity(text []byte, entity string) []byte {
	digits, base := entity[2:len(entity)-1], 10
	if digits != "" && digits[0]|0x20 == 'x' {
		digits, base = digits[1:], 16
	}
	if code, err := strconv.ParseUint(digits, base, 31); err == nil && utf8.ValidRune(rune(code)) {
		return utf8.AppendRune(text, rune(code))
	}
	return append(text, entity...)
}

func appendPageText(text []byte, s string) []byte {
	for start, apart := len(text), true; s != ""; {
		switch c := s[0]; {
		case strings.HasPrefix(s, "<![CDATA["):
			var data string
			data, s, _ = strings.Cut(s[len("<![CDATA["):], "]]>")
			text, apart = append(text, data...), true
		case c == '<':
			s, apart = skipMarkup(s), true
		case isWhiteSpace(c):
			s, apart = s[1:], true
		default:
			if apart && len(text) > start && text[len(text)-1] != ' ' {
				text = append(text, ' ')
			}
			text, s, apart = append(text, c), s[1:], false
		}
	}
	return text
}

// skipMarkup returns what follows the comment, script, style or tag that s starts with.
func skipMarkup(s string) string {
	if comment, ok := strings.CutPrefix(s, "<!--"); ok {
		_, rest, _ := strings.Cut(comment, "-->")
		return rest
	}
	tag, rest, _ := strings.Cut(s[1:], ">")
	for _, name := range [...]string{"script", "style"} {
		if !isTagNamed(tag, name) {
			continue
		}
		for tag = ""; rest != "" && !isTagNamed(tag, name); {
			_, rest, _ = strings.Cut(rest, "</")
			tag = rest
		}
		_, rest, _ = strings.Cut(rest, ">")
		break
	}
	return rest
}

func isTagNamed(tag, name string) bool {
	rest, ok := strings.CutPrefix(tag, name)
	return ok && (rest == "" || rest[0] == '>' || isWhiteSpace(rest[0]))
}
