package regex

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"strings"

	"github.com/pgch/pgch/sqlerr"
)

// postgresClasses holds the classes that reach beyond ASCII in a UTF-8
// database, each as it would be written between brackets.
var postgresClasses = map[string]string{
	"alpha": `\pL`,
	"alnum": `\pL\p{Nd}`,
	"word":  `\pL\p{Nd}_`,
	"upper": `\p{Lu}`,
	"lower": `\p{Ll}`,
	"punct": `\pP\pS`,
	"print": `\PC`,
	"graph": `\pL\pM\pN\pP\pS`,
	"space": `\t-\r \x{1680}\x{2000}-\x{2006}\x{2008}-\x{200a}\x{2028}\x{2029}\x{205f}\x{3000}`,
}

// postgresEscapes holds the escapes that RE2 spells otherwise.
var postgresEscapes = map[byte]string{'y': `\b`, 'Y': `\B`, 'Z': `\z`, 'b': `\x08`, 'B': `\\`, 'e': `\x1b`}

// translator rewrites one of PostgreSQL's patterns in RE2's syntax.
type translator struct {
	rest      string
	out       strings.Builder
	inBracket bool
}

func fromPostgres(pattern string) (string, error) {
	t := translator{rest: pattern}
	for t.rest != "" {
		if err := t.next(); err != nil {
			return "", err
		}
		if t.out.Len() > maxPatternBytes {
			return "", errTooComplex
		}
	}
	return t.out.String(), nil
}

func unsupported(feature string) error {
	return sqlerr.Unsupported("%s in a regular expression", feature)
}

// replace consumes n bytes and writes text in their place.
func (t *translator) replace(n int, text string) {
	t.rest = t.rest[n:]
	t.out.WriteString(text)
}

// at returns the first of the prefixes that comes next, or "".
func (t *translator) at(prefixes ...string) string {
	for _, prefix := range prefixes {
		if strings.HasPrefix(t.rest, prefix) {
			return prefix
		}
	}
	return ""
}

func (t *translator) next() error {
	switch {
	case t.rest[0] == '\\' && len(t.rest) > 1:
		return t.escape()
	case t.inBracket && t.at("[.", "[=") != "":
		return unsupported("a collating element")
	case t.inBracket && t.at("[:") != "":
		return t.namedClass()
	case t.inBracket:
		t.inBracket = t.rest[0] != ']'
	case t.at("(?=", "(?!", "(?<=", "(?<!") != "":
		return unsupported("looking ahead or behind")
	case t.at("***") != "", t.at("(?") != "" && t.at("(?:", "(?i)", "(?s)", "(?P<", "(?<") == "":
		return unsupported("an embedded option other than (?i)")
	case t.rest[0] == '[':
		t.inBracket = true
		opening := t.at("[^]", "[]", "[") // A bracket that comes first is a member.
		t.replace(len(opening), opening)
		return nil
	}
	t.replace(1, t.rest[:1])
	return nil
}

func (t *translator) namedClass() error {
	name, _, closed := strings.Cut(t.rest[2:], ":]")
	switch class, wide := postgresClasses[name]; {
	case !closed:
		return invalid(errors.New("brackets [] not balanced"))
	case name == "<" || name == ">":
		return unsupported("the start or end of a word")
	case wide:
		t.replace(len(name)+4, class)
	default:
		t.replace(len(name)+4, "[:"+name+":]")
	}
	return nil
}

func (t *translator) escape() error {
	switch c := t.rest[1]; c {
	case 'w', 's', 'W', 'S':
		return t.shorthand(c)
	case 'm', 'M':
		return unsupported("the start or end of a word")
	case '1', '2', '3', '4', '5', '6', '7', '8', '9':
		return unsupported("a back reference")
	case 'x':
		return t.codePoint(len(t.rest) - 2 - len(strings.TrimLeft(t.rest[2:], "0123456789abcdefABCDEF")))
	case 'u':
		return t.codePoint(4)
	case 'U':
		return t.codePoint(8)
	default:
		if spelling, differs := postgresEscapes[c]; differs {
			t.replace(2, spelling)
		} else {
			t.replace(2, t.rest[:2])
		}
	}
	return nil
}

func (t *translator) shorthand(letter byte) error {
	class, negated := postgresClasses["word"], letter < 'a'
	if letter == 's' || letter == 'S' {
		class = postgresClasses["space"]
	}
	switch {
	case !t.inBracket && negated:
		class = "[^" + class + "]"
	case !t.inBracket:
		class = "[" + class + "]"
	case negated:
		// RE2 cannot negate part of a bracket, so list what is left.
		rest, err := syntax.Parse("[^"+class+"]", syntax.Perl)
		if err != nil {
			return err
		}
		var ranges []byte
		for i := 0; i < len(rest.Rune); i += 2 {
			ranges = fmt.Appendf(ranges, `\x{%x}-\x{%x}`, rest.Rune[i], rest.Rune[i+1])
		}
		class = string(ranges)
	}
	t.replace(2, class)
	return nil
}

func (t *translator) codePoint(digits int) error {
	if len(t.rest) < 2+digits {
		return invalid(errors.New("invalid escape sequence"))
	}
	t.replace(2+digits, `\x{`+t.rest[2:2+digits]+"}")
	return nil
}

// postgresPreference applies PostgreSQL's rule: the first quantifier or
// alternation makes the whole pattern greedy or not.
func postgresPreference(re *syntax.Regexp) preference {
	switch re.Op {
	case syntax.OpAlternate:
		return longest
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		if re.Op == syntax.OpRepeat && re.Min == re.Max {
			break
		}
		if re.Flags&syntax.NonGreedy != 0 {
			return shortest
		}
		return longest
	}
	for _, sub := range re.Sub {
		if prefer := postgresPreference(sub); prefer != first {
			return prefer
		}
	}
	return first
}
