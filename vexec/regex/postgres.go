package regex

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode"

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

var wordClass = "[" + postgresClasses["word"] + "]"

// postgresEscapes holds the escapes that RE2 spells otherwise.
var postgresEscapes = map[byte]string{'y': `\b`, 'Y': `\B`, 'Z': `\z`, 'b': `\x08`, 'B': `\\`, 'e': `\x1b`}

// translator rewrites one of PostgreSQL's patterns in RE2's syntax.
type translator struct {
	rest      string
	out       strings.Builder
	inBracket bool
	expanded  bool
	// nesting counts the constraints that this text lies in, and depth its own open parentheses.
	nesting, depth, groups int
	constraints            []constraint
}

// Limits on the constraints of one pattern, each of which is compiled apart.
const (
	maxNesting     = 3
	maxConstraints = 32
)

// fromPostgres also applies to opts the options that a pattern may start with.
func fromPostgres(pattern string, opts *Options) (string, []constraint, error) {
	if rest, plain := strings.CutPrefix(pattern, "***="); plain && !opts.Literal {
		pattern, opts.Literal = rest, true
	}
	if !opts.Literal {
		pattern = strings.TrimPrefix(pattern, "***:")
		if letters, rest, _ := strings.Cut(pattern, ")"); len(letters) > 2 && letters[:2] == "(?" && unicode.IsLetter(rune(letters[2])) {
			if err := opts.Set(letters[2:]); err != nil && sqlerr.From(err).Code == sqlerr.FeatureNotSupported {
				return "", nil, err
			} else if err != nil || letters == pattern {
				return "", nil, invalid(errors.New("invalid embedded option"))
			}
			pattern = rest
		}
	}
	if opts.Literal {
		return regexp.QuoteMeta(pattern), nil, nil
	}
	t := translator{rest: pattern, expanded: opts.Expanded}
	err := t.run()
	return t.out.String(), t.constraints, err
}

// run translates to the end of the text or, in a constraint, to its closing parenthesis.
func (t *translator) run() error {
	for t.rest != "" && (t.nesting == 0 || t.depth > 0 || t.inBracket || t.rest[0] != ')') {
		if err := t.next(); err != nil {
			return err
		}
		if t.out.Len() > maxPatternBytes || len(t.constraints) > maxConstraints {
			return errTooComplex
		}
	}
	return nil
}

// constrain consumes n bytes and writes the markers of constraints in their place.
func (t *translator) constrain(n int, all ...constraint) {
	for _, c := range all {
		t.out.WriteString("(?P<" + strconv.Itoa(len(t.constraints)) + ">)")
		t.constraints = append(t.constraints, c)
	}
	t.rest = t.rest[n:]
}

func (t *translator) lookAround(opening string) error {
	inner := translator{rest: t.rest[len(opening):], expanded: t.expanded, nesting: t.nesting + 1}
	if inner.nesting > maxNesting {
		return errTooComplex
	}
	if err := inner.run(); err != nil {
		return err
	}
	if inner.rest == "" {
		return invalid(errors.New("parentheses () not balanced"))
	}
	t.rest = inner.rest
	t.constrain(1, constraint{text: inner.out.String(), constraints: inner.constraints,
		behind: strings.Contains(opening, "<"), negated: strings.Contains(opening, "!")})
	return nil
}

// wordEdge consumes n bytes that stand for the start or the end of a word.
func (t *translator) wordEdge(n int, start bool) {
	t.out.WriteString(`\b`)
	t.constrain(n, constraint{text: wordClass, negated: !start})
}

// backReference reads one digit. More, beyond the number of groups, are a character in octal.
func (t *translator) backReference() error {
	digits := t.rest[1 : len(t.rest)-len(strings.TrimLeft(t.rest[1:], "0123456789"))]
	switch group, _ := strconv.Atoi(digits); {
	case group <= t.groups && !t.inBracket:
		t.constrain(1+len(digits), constraint{group: group})
	case len(digits) > 1:
		t.replace(2, t.rest[:2])
	default:
		return invalid(errors.New("invalid backreference number"))
	}
	return nil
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
		return t.lookAround(t.at("(?=", "(?!", "(?<=", "(?<!"))
	case t.at("[[:<:]]", "[[:>:]]") != "":
		t.wordEdge(len("[[:<:]]"), t.rest[3] == '<')
		return nil
	case t.at("(?#") != "":
		_, t.rest, _ = strings.Cut(t.rest, ")")
		return nil
	case t.at("(?") != "" && t.at("(?:") == "":
		return invalid(errors.New("quantifier operand invalid"))
	case t.rest[0] == '(':
		if t.depth++; t.nesting == 0 && t.at("(?") == "" {
			t.groups++
		}
	case t.rest[0] == ')':
		t.depth--
	case t.expanded && t.rest[0] == '#':
		_, t.rest, _ = strings.Cut(t.rest, "\n")
		return nil
	case t.expanded && strings.IndexByte(" \t\n\v\f\r", t.rest[0]) >= 0:
		t.rest = t.rest[1:]
		return nil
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
		if t.inBracket {
			return invalid(errors.New("invalid escape sequence"))
		}
		t.wordEdge(2, c == 'm')
	case '1', '2', '3', '4', '5', '6', '7', '8', '9':
		return t.backReference()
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

// spreadReluctance makes every quantifier inside (...){1,1}? match as little as it can.
func spreadReluctance(re *syntax.Regexp) {
	if re.Op == syntax.OpRepeat && re.Min == 1 && re.Max == 1 && re.Flags&syntax.NonGreedy != 0 {
		walk(re, func(sub *syntax.Regexp) { sub.Flags |= syntax.NonGreedy })
	}
}
