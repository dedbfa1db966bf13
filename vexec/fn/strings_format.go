package fn

import (
	"strings"
	"unicode/utf8"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	registerFamily(replacementCategory,
		Function{Name: "format", Signature: "format(template, value, ...)",
			Description: "Fills in %s as text, %I as a name and %L as a literal, each written %[position$][-][width]. The clickhouse dialect fills in {} and {0}.",
			Example:     "format('%s, %2$-3L|', 1, NULL)", Answer: "1, NULL|", Bind: bindFormat})
	registerFamily(stringCategory,
		Function{Name: "quote_ident", Signature: "quote_ident(string)", Description: "The string as a name in SQL, quoted if it must be.",
			Example: "quote_ident('Foo')", Answer: `"Foo"`, Bind: fixed(rewriteText(column.TypeString, appendIdentifier))},
		Function{Name: "quote_literal", Signature: "quote_literal(value)", Description: "The value as a string literal.",
			Example: "quote_literal('it''s')", Answer: "'it''s'", Bind: bindQuote(false)},
		Function{Name: "quote_nullable", Signature: "quote_nullable(value)", Description: "Like quote_literal, but the word NULL for a NULL.",
			Example: "quote_nullable(42)", Answer: "'42'", Bind: bindQuote(true)})
}

// QuoteIdentifier writes a name as PostgreSQL does, in quotes only if it needs them.
func QuoteIdentifier(name string) string { return string(appendIdentifier(nil, name)) }

// QuoteLiteral writes a string as PostgreSQL's quote_literal does.
func QuoteLiteral(s string) string { return string(appendLiteral(nil, s)) }

func appendIdentifier(text []byte, name string) []byte {
	plain := name != "" && !isDigit(name[0]) && !strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '_'
	})
	if category, listed := Keywords[name]; plain && (!listed || category == 'U') {
		return append(text, name...)
	}
	return appendQuoted(text, name, '"', '"')
}

func appendLiteral(text []byte, s string) []byte {
	if strings.Contains(s, `\`) {
		text = append(text, 'E')
	}
	return appendQuoted(text, s, '\'', '\\')
}

// appendQuoted doubles the quote and one other byte.
func appendQuoted(text []byte, s string, quote, other byte) []byte {
	text = append(text, quote)
	for _, c := range readOnly(s) {
		if text = append(text, c); c == quote || c == other {
			text = append(text, c)
		}
	}
	return append(text, quote)
}

func bindQuote(takesNull bool) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		if len(args) != 1 {
			return nil, nil
		}
		call := writeText(func(text []byte, args []*column.Vector, row int) ([]byte, error) {
			if args[0].IsNull(row) {
				return append(text, "NULL"...), nil
			}
			return appendLiteral(text, args[0].Strings[row]), nil
		}, column.TypeString)
		call.HandlesNulls = takesNull
		return call, nil
	}
}

// placeholder is some plain text of a template, and then a value unless verb is 0.
type placeholder struct {
	text string
	verb byte
	// value and widthFrom number arguments, from 1. widthFrom is 0 for a fixed width.
	value, widthFrom int
	width            int64
	alignLeft        bool
}

func bindFormat(env *Env, args []Arg) (*Call, error) {
	if len(args) == 0 || !accepts(args[:1], column.TypeString) {
		return nil, nil
	}
	types, options, parse := []*column.Type{column.TypeString}, env.textOptions(), parsePercents
	for i := 1; i < len(args); i++ {
		types = append(types, soleType(args[i:i+1]))
	}
	if env.ClickHouse {
		parse = parseBraces
	}
	call := buildText(column.TypeString, func() rowWriter {
		f := &formatter{templates: textCache[[]placeholder]{compile: parse}}
		for _, t := range types {
			f.encoders = append(f.encoders, column.TextEncoder(t, options))
		}
		return f.write
	}, types...)
	if call.HandlesNulls = !env.ClickHouse; call.HandlesNulls && args[0].nullable() {
		return call.nullWithFirst(), nil
	}
	return call, nil
}

type formatter struct {
	templates     textCache[[]placeholder]
	encoders      []column.Encoder
	plain, quoted []byte
}

func (f *formatter) write(text []byte, args []*column.Vector, row int) ([]byte, error) {
	if args[0].IsNull(row) {
		return text, nil
	}
	template, err := f.templates.get(args[0].Strings[row])
	for i := 0; i < len(template) && err == nil; i++ {
		if text = append(text, template[i].text...); template[i].verb != 0 {
			text, err = f.fill(text, &template[i], args, row)
		}
	}
	return text, err
}

func (f *formatter) fill(text []byte, p *placeholder, args []*column.Vector, row int) (_ []byte, err error) {
	if max(p.value, p.widthFrom) >= len(args) {
		return text, sqlerr.New(sqlerr.InvalidParameterValue, "too few arguments for format()")
	}
	width := p.width
	if p.widthFrom > 0 && !args[p.widthFrom].IsNull(row) {
		f.plain = f.encoders[p.widthFrom](f.plain[:0], args[p.widthFrom], row)
		given, err := column.ParseConst(column.TypeInt32, string(f.plain), column.TextOptions{})
		if err != nil {
			return text, err
		}
		width = given.Int(0)
	}
	f.plain = f.plain[:0]
	null := args[p.value].IsNull(row)
	if !null {
		f.plain = f.encoders[p.value](f.plain, args[p.value], row)
	}
	switch {
	case p.verb == 's':
		f.plain, f.quoted = f.quoted, f.plain
	case p.verb == 'L' && null:
		f.quoted = append(f.quoted[:0], "NULL"...)
	case p.verb == 'L':
		f.quoted = appendLiteral(f.quoted[:0], viewOf(f.plain))
	case null:
		return text, sqlerr.New(sqlerr.NullValueNotAllowed, "null values cannot be formatted as an SQL identifier")
	default:
		f.quoted = appendIdentifier(f.quoted[:0], viewOf(f.plain))
	}
	missing := max(width, -width) - int64(utf8.RuneCount(f.quoted))
	if p.alignLeft || width < 0 {
		return appendRepeated(append(text, f.quoted...), " ", missing)
	}
	text, err = appendRepeated(text, " ", missing)
	return append(text, f.quoted...), err
}

func parsePercents(s string) (template []placeholder, err error) {
	last := 0
	next := func(position int) int {
		if last++; position > 0 {
			last = position
		}
		return last
	}
	// position reads n$ if that comes next, and otherwise returns 0.
	position := func() int {
		n, rest := cutNumber(s)
		if len(rest) == len(s) || !strings.HasPrefix(rest, "$") {
			return 0
		}
		if s = rest[1:]; n == 0 {
			err = sqlerr.New(sqlerr.InvalidParameterValue, "format specifies argument 0, but arguments are numbered from 1")
		}
		return int(n)
	}
	for found := true; found && err == nil; {
		var p placeholder
		if p.text, s, found = strings.Cut(s, "%"); strings.HasPrefix(s, "%") {
			p.text, s = p.text+"%", s[1:]
		} else if found {
			value := position()
			p.alignLeft, s = strings.HasPrefix(s, "-"), strings.TrimLeft(s, "-")
			if strings.HasPrefix(s, "*") {
				s = s[1:]
				p.widthFrom = next(position())
			} else {
				p.width, s = cutNumber(s)
			}
			if s == "" || !strings.Contains("sIL", s[:1]) {
				return nil, sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized format() type specifier %q", s[:inCharacters.offset(s, 1)]).
					WithHint(`For a single "%%" use "%%%%".`)
			}
			p.verb, p.value, s = s[0], next(value), s[1:]
		}
		template = append(template, p)
	}
	return template, err
}

func parseBraces(s string) (template []placeholder, err error) {
	for last := 0; ; {
		at := strings.IndexAny(s, "{}")
		if at < 0 {
			return append(template, placeholder{text: s}), nil
		}
		switch n, rest := cutNumber(s[at+1:]); {
		case strings.HasPrefix(s[at+1:], s[at:at+1]):
			template, s = append(template, placeholder{text: s[:at+1]}), s[at+2:]
		case s[at] == '}' || !strings.HasPrefix(rest, "}"):
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "a brace in format() must be doubled, or be part of {} or {number}")
		default:
			if last++; s[at+1] != '}' {
				last = int(n) + 1
			}
			template, s = append(template, placeholder{text: s[:at], verb: 's', value: last}), rest[1:]
		}
	}
}
