package tests

import (
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"
)

const inputRows = 200

// input is a column that functions are compared on. Its first values are its edges, and the rest are drawn.
type input struct {
	name, typ string
	edges     []string
	draw      func(*rand.Rand) string
}

// inputTable is the inputs that a file's expressions name.
type inputTable []input

// listedInput reads "name Type = literal | literal".
func listedInput(definition string) input {
	head, list, _ := strings.Cut(definition, " = ")
	name, typ, _ := strings.Cut(head, " ")
	values := strings.Split(list, " | ")
	return input{name, typ, values, anyOf(values...)}
}

var identifier = regexp.MustCompile(`'(\\.|[^'\\])*'|\w+\(?`)

func mentions(expr, name string) bool {
	return slices.Contains(identifier.FindAllString(expr, -1), name)
}

func (table *inputTable) add(expr string, own []input) {
	for _, in := range slices.Concat(own, standardInputs) {
		if mentions(expr, in.name) && !slices.ContainsFunc(*table, func(other input) bool { return other.name == in.name }) {
			*table = append(*table, in)
		}
	}
}

// literals depend on the column's name alone, so that adding a column changes no recorded answer.
func (in input) literals() []string {
	r := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(in.name))), 0))
	values := slices.Clone(in.edges)
	for len(values) < inputRows {
		values = append(values, in.draw(r))
	}
	return values
}

func (table inputTable) statements() []string {
	columns, rows := "id UInt32", make([]string, inputRows)
	for _, in := range table {
		columns += ", " + in.name + " " + in.typ
		for i, literal := range in.literals()[:inputRows] {
			rows[i] += ", " + literal
		}
	}
	for i := range rows {
		rows[i] = fmt.Sprintf("(%d%s)", i, rows[i])
	}
	return []string{"CREATE TABLE inputs (" + columns + ") ENGINE = MergeTree ORDER BY id", "INSERT INTO inputs VALUES " + strings.Join(rows, ", ")}
}

func (table inputTable) describe(expr string, row int) string {
	var values []string
	for _, in := range table {
		if mentions(expr, in.name) {
			values = append(values, in.name+" = "+in.literals()[row])
		}
	}
	return strings.Join(values, ", ")
}

type drawer = func(*rand.Rand) string

func anyOf(values ...string) drawer {
	return func(r *rand.Rand) string { return values[r.IntN(len(values))] }
}

func between(lo, hi int64) drawer {
	return func(r *rand.Rand) string { return fmt.Sprint(lo + r.Int64N(hi-lo+1)) }
}

// integers draws every magnitude of a type alike.
func integers(name string, bits int, signed bool) input {
	if !signed {
		return input{name, fmt.Sprint("UInt", bits), []string{"0", "1", fmt.Sprint(uint64(math.MaxUint64) >> (64 - bits))},
			func(r *rand.Rand) string { return fmt.Sprint(r.Uint64() >> (64 - bits + r.IntN(bits))) }}
	}
	most := int64(math.MaxInt64) >> (64 - bits)
	return input{name, fmt.Sprint("Int", bits), []string{"0", "1", "-1", fmt.Sprint(most), fmt.Sprint(-most)},
		func(r *rand.Rand) string { return fmt.Sprint(max(int64(r.Uint64())>>(64-bits+r.IntN(bits)), -most)) }}
}

func decimals(places int, lo, hi float64) drawer {
	return func(r *rand.Rand) string { return fmt.Sprintf("%.*f", places, lo+r.Float64()*(hi-lo)) }
}

func joined(least, most int, separator string, piece drawer) drawer {
	return func(r *rand.Rand) string {
		pieces := make([]string, least+r.IntN(most-least+1))
		for i := range pieces {
			pieces[i] = piece(r)
		}
		return strings.Join(pieces, separator)
	}
}

// shaped fills each %s of a pattern from one of parts.
func shaped(pattern string, parts ...drawer) drawer {
	return func(r *rand.Rand) string {
		values := make([]any, len(parts))
		for i, part := range parts {
			values[i] = part(r)
		}
		return fmt.Sprintf(pattern, values...)
	}
}

func inQuotes(text drawer) drawer { return shaped("'%s'", text) }

func orNull(value drawer) drawer {
	return func(r *rand.Rand) string { return anyOf("NULL", value(r), value(r))(r) }
}

func listOf(element drawer) drawer { return shaped("[%s]", joined(0, 6, ", ", element)) }

func moments(layout string, fromYear, toYear int) drawer {
	from, to := time.Date(fromYear, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(toYear, 1, 1, 0, 0, 0, 0, time.UTC)
	return inQuotes(func(r *rand.Rand) string {
		return time.UnixMicro(from.UnixMicro() + r.Int64N(to.UnixMicro()-from.UnixMicro())).UTC().Format(layout)
	})
}

func hexDigits(n int) drawer {
	return joined(n, n, "", anyOf(strings.Split("0123456789abcdef", "")...))
}

var standardInputs = func() []input {
	small, octet := between(-10, 10), between(0, 255)
	word := joined(1, 3, "", anyOf("a", "b", "ab", "B"))
	ascii := inQuotes(joined(0, 8, "", anyOf("a", "b", "ab", "Foo", "BAR", "x1", "42", " ", " ", ",", ".", "-", "_", "/", "%", "<", "&", `\'`, `\\`, `\t`)))
	text := inQuotes(joined(0, 8, "", anyOf("a", "b", "Foo", "7", " ", " ", ",", "é", "É", "ß", "Ж", "привет", "中", "😀")))
	days := []string{"'2024-02-29'", "'2023-12-31'", "'2021-01-01'", "'2021-01-03'", "'2024-12-30'", "'2000-01-31'"}
	times := []string{"'2024-02-29 23:59:59'", "'2021-01-01 00:00:00'", "'2024-03-10 07:00:00'", "'2024-11-03 05:30:00'", "'2024-11-03 06:30:00'"}
	ip4, ip6 := inQuotes(joined(4, 4, ".", octet)), inQuotes(joined(8, 8, ":", anyOf("0", "0", "1", "ff", "2001", "db8", "abcd")))
	scalar := anyOf("1", "-7", "2.5", "1e3", "true", "false", "null", `"x"`, `"12"`, `""`, `"a\\"é\\u00e9"`, "[]", "{}", "18446744073709551615")
	return []input{
		integers("i8", 8, true), integers("i16", 16, true), integers("i32", 32, true), integers("i64", 64, true),
		integers("u8", 8, false), integers("u16", 16, false), integers("u32", 32, false), integers("u64", 64, false),
		{"small", "Int32", nil, small},
		{"n", "UInt8", nil, between(1, 7)},
		{"maybe", "Nullable(Int32)", nil, orNull(small)},
		{"f32", "Float32", []string{"0", "0.5", "-1.5"}, decimals(2, -1000, 1000)},
		{"f64", "Float64", []string{"0", "0.5", "1.5", "2.5", "-0.5", "-2.5", "1", "-1"}, decimals(6, -100, 100)},
		{"unit", "Float64", []string{"0", "1", "-1"}, decimals(6, -1, 1)},
		{"dec", "Decimal(18, 4)", []string{"0", "0.5", "-2.5"}, decimals(4, -1e5, 1e5)},
		{"word", "String", nil, inQuotes(word)},
		{"s", "String", []string{"''"}, ascii},
		{"s2", "String", []string{"''", "''"}, ascii},
		{"utf", "String", []string{"''"}, text},
		{"utf2", "String", []string{"''", "''"}, text},
		{"maybe_s", "Nullable(String)", nil, orNull(ascii)},
		{"numeral", "String", nil, inQuotes(shaped("%s%s%s", anyOf("", "", "", "-", "+", " "), between(0, 300), anyOf("", "", "", "000", ".5", "e2", "x", " ")))},
		{"d", "Date", days, moments(time.DateOnly, 1980, 2090)},
		{"d32", "Date32", days, moments(time.DateOnly, 1930, 2250)},
		{"dt", "DateTime", times, moments(time.DateTime, 1980, 2090)},
		{"dt2", "DateTime", nil, moments(time.DateTime, 2023, 2026)},
		{"dt64", "DateTime64(3)", times, moments("2006-01-02 15:04:05.000", 1980, 2090)},
		{"uuid", "UUID", nil, shaped("'%s-%s-%s-%s-%s'", hexDigits(8), hexDigits(4), hexDigits(4), hexDigits(4), hexDigits(12))},
		{"ip4", "IPv4", []string{"'0.0.0.0'", "'255.255.255.255'"}, ip4},
		{"ip6", "IPv6", []string{"'::'", "'::1'", "'::ffff:10.0.0.1'"}, ip6},
		{"url", "String", []string{"''", "'/'", "'example'"}, shaped("'%s%s%s%s%s%s%s'",
			anyOf("https://", "http://", "ftp://", "//", ""), anyOf("", "", "", "ann:secret@"),
			anyOf("example.com", "www.example.co.uk", "a.b.example.org", "localhost", "10.0.0.1"), anyOf("", "", ":8080"),
			anyOf("", "/", "/a/b.html", "/a%20b/c/"), anyOf("", "?", "?q=1&r=x+y", "?r=&q=%C3%A9&flag"), anyOf("", "", "#top", "#q=2"))},
		{"doc", "String", []string{"''", "'{'", "'[1, 2]'", "'7'", `'"text"'`},
			shaped(`'{"a": %s, "B": [%s], "c": {"a": %s, "d": %s}}'`, scalar, joined(0, 3, ", ", scalar), scalar, scalar)},
		{"ints", "Array(Int32)", []string{"[]"}, listOf(small)},
		{"ints2", "Array(Int32)", []string{"[]", "[]"}, listOf(small)},
		{"floats", "Array(Float64)", []string{"[]"}, listOf(decimals(1, -9, 9))},
		{"words", "Array(String)", []string{"[]"}, listOf(inQuotes(word))},
		{"maybes", "Array(Nullable(Int32))", []string{"[]"}, listOf(orNull(small))},
		{"lists", "Array(Array(Int32))", []string{"[]"}, listOf(listOf(small))},
		{"pair", "Tuple(Int32, Float64)", nil, shaped("(%s, %s)", small, decimals(1, -9, 9))},
		{"m", "Map(String, Int32)", []string{"map()"}, shaped("map('%s', %s, '%s', %s)", anyOf("a", "b"), small, anyOf("c", "ab"), small)},
	}
}()
