package native

import (
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// maxTypeDepth bounds recursion over the name of a type.
const maxTypeDepth = 32

// layout is how the values of a type lie in a block.
type layout struct {
	// t is nil if pgch lacks the type, and unsupported says so. Such values can still be passed over.
	t           *column.Type
	unsupported error

	form     form
	width    int       // of a fixed value
	nullable bool      // by a byte for each row or, in a dictionary, by key 0
	members  []*layout // a tuple's fields; a list's elements, or keys and values; a dictionary's keys
}

type form uint8

const (
	fixed form = iota
	text
	list
	tuple
	dictionary
)

// widths has the types of a fixed size that pgch has too, and foreignWidths those that it lacks.
var (
	widths = map[string]int{
		"Bool": 1, "Int8": 1, "UInt8": 1, "Enum8": 1, "Int16": 2, "UInt16": 2, "Enum16": 2, "Date": 2,
		"Int32": 4, "UInt32": 4, "Float32": 4, "Date32": 4, "DateTime": 4, "IPv4": 4,
		"Int64": 8, "UInt64": 8, "Float64": 8, "DateTime64": 8, "Int128": 16, "UUID": 16, "IPv6": 16,
	}
	foreignWidths = map[string]int{"BFloat16": 2, "Time": 4, "Time64": 8, "UInt128": 16, "Int256": 32, "UInt256": 32}
)

// widthOf returns the size of a value of a type that ClickHouse has, or 0 if it varies.
func widthOf(t *column.Type) int {
	switch {
	case t.Kind == column.FixedString:
		return t.Length
	case t.Kind != column.Decimal:
		name, _, _ := strings.Cut(t.WithNullable(false).String(), "(")
		return widths[name]
	case t.Precision <= 9:
		return 4
	case t.Precision <= column.MaxNarrowDigits:
		return 8
	}
	return 16
}

// typeParser reads the name of a type that holds no other.
type typeParser func(name string) (*column.Type, error)

func (parse typeParser) layout(name string, depth int) (*layout, error) {
	if depth > maxTypeDepth {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a type nests deeper than %d", maxTypeDepth)
	}
	family, args := splitType(name)
	switch {
	case family == "SimpleAggregateFunction" && len(args) == 2:
		return parse.layout(args[1], depth+1)
	case (family == "Nullable" || family == "LowCardinality") && len(args) == 1:
		inner, err := parse.layout(args[0], depth+1)
		if err != nil {
			return nil, err
		}
		return wrap(family, inner)
	case family == "Array" && len(args) == 1, family == "Map" && len(args) == 2, family == "Tuple" && len(args) > 0:
		return parse.container(family, args, depth)
	case family == "Nested" && len(args) > 0:
		return parse.layout("Array(Tuple("+strings.Join(args, ", ")+"))", depth+1)
	case name == "String":
		return &layout{t: column.TypeString, form: text}, nil
	case name == "Nothing":
		return &layout{t: column.TypeUnknown, width: 1}, nil
	case widths[family] > 0 || family == "FixedString" || family == "Decimal":
		t, err := parse(name)
		if err == nil {
			return &layout{t: t, width: widthOf(t)}, nil
		}
		if family == "Decimal" && sqlerr.From(err).Code == sqlerr.FeatureNotSupported {
			return &layout{unsupported: err, width: foreignWidths["Int256"]}, nil
		}
		return nil, err
	}
	err := sqlerr.Unsupported("type %s in the Native format", column.Excerpt(name)).WithHint("Cast the column to another type when you write the file.")
	if width := foreignWidths[family]; width > 0 {
		return &layout{unsupported: err, width: width}, nil
	}
	return nil, err
}

func wrap(family string, inner *layout) (*layout, error) {
	switch {
	case inner.form == dictionary, family == "Nullable" && inner.nullable, family != "Nullable" && inner.members != nil:
		return nil, damaged("%s cannot hold such a type", family)
	case family == "Nullable":
		if inner.nullable = true; inner.t != nil {
			inner.t = inner.t.WithNullable(true)
		}
		return inner, nil
	}
	outer := &layout{t: inner.t, unsupported: inner.unsupported, form: dictionary, nullable: inner.nullable, members: []*layout{inner}}
	inner.nullable = false
	return outer, nil
}

func (parse typeParser) container(family string, args []string, depth int) (*layout, error) {
	l := &layout{form: list}
	names, types := make([]string, len(args)), make([]*column.Type, len(args))
	for i, arg := range args {
		if family == "Tuple" {
			names[i], arg = cutFieldName(arg)
		}
		member, err := parse.layout(arg, depth+1)
		if err != nil {
			return nil, err
		}
		if member.unsupported != nil {
			l.unsupported = member.unsupported
		} else {
			types[i] = member.shownType()
		}
		l.members = append(l.members, member)
	}
	switch family {
	case "Array":
		l.t = column.ListOf(types[0])
	case "Map":
		l.t = column.MapOf(types[0], types[1])
	default:
		l.t, l.form = column.TupleOf(types...), tuple
		for i, name := range names {
			if name != "" {
				l.t.Fields[i].Name = name
			}
		}
	}
	if l.t.Declared = true; l.unsupported != nil {
		l.t = nil
	}
	return l, nil
}

// shownType is the type that a column gets when the user names none.
func (l *layout) shownType() *column.Type {
	if l.t.Kind == column.Unknown {
		return column.TypeString.WithNullable(true)
	}
	return l.t
}

// dictionaries counts the LowCardinality types within l.
func (l *layout) dictionaries() (n int) {
	if l.form == dictionary {
		return 1
	}
	for _, member := range l.members {
		n += member.dictionaries()
	}
	return n
}

// splitType takes Family(a, b) apart. Anything else is a family with no arguments.
func splitType(name string) (family string, args []string) {
	family, inner, opened := strings.Cut(name, "(")
	inner, closed := strings.CutSuffix(inner, ")")
	if !opened || !closed {
		return name, nil
	}
	start, depth := 0, 0
	for i := 0; i < len(inner); i++ {
		switch inner[i] {
		case '\'', '`':
			_, rest := cutQuoted(inner[i:])
			i = len(inner) - len(rest) - 1
		case '(':
			depth++
		case ')':
			depth--
		case ',':
			if depth == 0 {
				args, start = append(args, strings.TrimSpace(inner[start:i])), i+1
			}
		}
	}
	return family, append(args, strings.TrimSpace(inner[start:]))
}

// cutQuoted takes off s the quoted text that it starts with.
func cutQuoted(s string) (unquoted, rest string) {
	var out []byte
	for i := 1; i < len(s); i++ {
		if s[i] == s[0] {
			return string(out), s[i+1:]
		}
		if s[i] == '\\' && i+1 < len(s) {
			i++
			if at := strings.IndexByte("bfnrt", s[i]); at >= 0 {
				out = append(out, "\b\f\n\r\t"[at])
				continue
			}
		}
		out = append(out, s[i])
	}
	return string(out), ""
}

// cutFieldName splits an argument of Tuple, whose name may be empty.
func cutFieldName(arg string) (name, typeName string) {
	if strings.HasPrefix(arg, "`") {
		name, typeName = cutQuoted(arg)
	} else if name, typeName, _ = strings.Cut(arg, " "); typeName == "" || strings.Contains(name, "(") {
		return "", arg
	}
	return name, strings.TrimSpace(typeName)
}
