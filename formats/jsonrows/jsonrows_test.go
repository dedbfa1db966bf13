package jsonrows

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/formats/formatstest"
	"github.com/pgch/pgch/sqlerr"
)

var format = Formats()[0]

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func readText(text string, fields []column.Field, settings ...string) (*column.Batch, error) {
	return formatstest.Read(format, formatstest.File(text), formats.Request{Settings: formatstest.Settings(settings...), Fields: fields})
}

func inferText(text string, settings ...string) ([]column.Field, error) {
	return infer(context.Background(), formatstest.File(text), formatstest.Settings(settings...))
}

var numberAndText = []column.Field{{Name: "a", Type: column.TypeInt32}, {Name: "b", Type: column.TypeString.WithNullable(true)}}

func TestEveryTypeComesBack(t *testing.T) {
	fields, want := formatstest.EveryType(t)
	for _, setting := range []string{"", arrayOfRows + "=1"} {
		data := must(formatstest.Write(format, fields, formatstest.Settings(setting), want))
		if first, _, _ := bytes.Cut(data, []byte("\n")); !json.Valid(first) && !json.Valid(data) {
			t.Errorf("not JSON: %s", data)
		}
		for i, v := range must(readText(string(data), fields)).Cols {
			if err := columntest.Diff(v, want.Cols[i]); err != nil {
				t.Errorf("%s: %v", v.Type, err)
			}
		}
	}
}

func TestRows(t *testing.T) {
	for text, want := range map[string]string{
		"": "", " \n": "", "[ ]": "",
		"\xff\xfe{\x00\"\x00b\x00\"\x00:\x00\"\x00\xe9\x00\"\x00}\x00": "0|é",
		`{"a":1,"b":"x"}{"b":"y","a":2} , {}`:                          "1|x; 2|y; 0|NULL",
		"\ufeff[\r\n {\r\n \"a\" : 1\r\n },\r\n{\"a\":2}\r\n]\n":       "1|NULL; 2|NULL",
		`{"A":1,"c":{"a":[2,"}"]},"\u0062":"\ud83d\ude00\n"}`:          "1|😀\n",
		`{"a":"7","b":1.50}{"a":true,"b":{"k": [1]}}`:                  `7|1.50; 1|{"k": [1]}`,
		"{\"a\":1}\n\n{\"a\":1.5}":                                     "22P02 line 3, column a",
		"{}\n{\"a\":3000000000}":                                       "22003 line 2, column a",
		"{\n\"a\":null}":                                               "23502 line 2, column a",
		`{"a":1,"a":2}`:                                                "22P04 line 1, column a",
		"{}\n{\"b\":\"x\n}":                                            "22P04 line 2, column b",
		`{"b":"\u0000"}`:                                               "22P05 line 1, column b",
		"{}\n{\"b\":\"\xff\"}":                                         "22021 line 2",
		`{"b":"\x"}`:                                                   "22P04 line 1, column b",
		`{"b":01}`:                                                     "22P04 line 1, column b",
		`{"b":nul}`:                                                    "22P04 line 1, column b",
		`{"c":[1,]}`:                                                   "22P04 line 1",
		`{"a":1,}`:                                                     "22P04 line 1",
		`{"a":1`:                                                       "22P04 line 1",
		"[{},\n{}":                                                     "22P04 line 2",
		`[1]`:                                                          "22P04 line 1",
		`{}]`:                                                          "22P04 line 1",
		`{"c":` + strings.Repeat("[", 2000):                            "54001 line 1",
	} {
		if got := formatstest.Outcome(readText(text, numberAndText)); got != want {
			t.Errorf("%.80q: got %q, want %q", text, got, want)
		}
	}
}

func TestValues(t *testing.T) {
	number := column.TypeInt32
	pair := formatstest.Declared(column.RecordOf(numberAndText))
	for _, c := range []struct {
		t                    *column.Type
		value, setting, want string
	}{
		{number, `null`, "input_format_null_as_default=1", "0"},
		{number, `1,"y":2`, "input_format_skip_unknown_fields=0", "42703 line 1"},
		{number, `1`, "input_format_skip_unknown_fields=perhaps", "22023"},
		{column.TypeString, "\"caf\xe9\"", "input_format_encoding=windows-1252", "café"},
		{number, `-12.0`, "", "-12"},
		{number, "1.0}\n{\"x\":1.05", "", "22P02 line 2, column x"},
		{column.TypeFloat64, `-Infinity`, "", "-Infinity"},
		{column.TypeDateTime, `1700000000`, "", "2023-11-14 22:13:20+00"},
		{column.TypeDate, `"2024-01-01T00:00:00"`, "", "2024-01-01"},
		{column.TypeDate, `"2024-01-01 10:00:00"`, "", "22P02 line 1, column x"},
		{&column.Type{Kind: column.FixedString, Length: 8}, `"\\u0000\u0000"`, "", `\u0000`},
		{column.ArrayOf(number), `[[1,2],[3,4]]`, "", "{{1,2},{3,4}}"},
		{column.ArrayOf(number), `[[1,2],[3]]`, "", "22P02 line 1, column x"},
		{column.ArrayOf(number), `[1,null]`, "", "23502 line 1, column x"},
		{column.ArrayOf(number), "[1,2]}\n{}\n{\"x\":[\"a\"]", "", "22P02 line 3, column x"},
		{column.ArrayOf(number), `1`, "", "22P02 line 1, column x"},
		{pair, `{"b":"y","c":1}`, "", "(0,y)"},
		{pair, `[1,null]`, "", "(1,)"},
		{pair, `[1]`, "", "22P02 line 1, column x"},
		{pair, `[1,2,3]`, "", "22P02 line 1, column x"},
		{pair.WithNullable(true), `null},{"x":{"a":1}`, "", "NULL; (1,)"},
		{column.MapOf(number, number), `{"k":1}`, "", "22P02 line 1, column x"},
	} {
		if got := formatstest.Outcome(readText(`{"x":`+c.value+`}`, []column.Field{{Name: "x", Type: c.t}}, c.setting)); got != c.want {
			t.Errorf("%s as %s: got %q, want %q", c.value, c.t, got, c.want)
		}
	}
}

func TestInference(t *testing.T) {
	for values, want := range map[string]string{
		`1 null -2`: "Int64", `1 2.5`: "Float64", `1e3`: "Float64", `true`: "Bool", `true 2`: "Int64",
		`18446744073709551615`: "UInt64", `18446744073709551615 -1`: "Int128", `99999999999999999999`: "numeric", `9007199254740993 0.5`: "numeric",
		`null`: "String", `"007"`: "String", `1 "a"`: "String", `{}`: "String", `[1] 1`: "String",
		`"2024-02-29"`: "Date", `"2023-02-29"`: "String", `"1950-01-01"`: "Date32",
		`"2024-01-01" "2024-01-01T10:00:00+02:00"`: "DateTime", `"2024-01-01T10:00:00.5Z"`: "DateTime64(9)", `"9999-12-31T23:59:59"`: "DateTime64(6)",
		`[] [1,null]`: "Array(Nullable(Int64))", `[[1],[]] null`: "Array(Array(Nullable(Int64)))", `[1,"a"]`: "Array(Nullable(String))",
		`{"p":1} {"q":[{"r":true}]}`: "Tuple(p Nullable(Int64), q Array(Tuple(r Nullable(Bool))))",
	} {
		text := `{"x":` + strings.ReplaceAll(values, " ", `}{"x":`) + `}`
		fields := must(inferText(text))
		if got := fields[0].Type.WithNullable(false).String(); got != want {
			t.Errorf("%s: got %s, want %s", values, got, want)
		}
		if _, err := readText(text, fields); err != nil {
			t.Errorf("%s: %v", values, err)
		}
	}
	fields := must(inferText(`{"d":"2024-01-01","t":"2024-01-01 10:00:00","o":{"a":1}}{"late":1}`, inferDates+"=0", inferTimes+"=0", inferTuples+"=0", sampleRows+"=1"))
	if got := formatstest.Describe(fields); got != "d Nullable(String), t Nullable(String), o Nullable(String)" {
		t.Errorf("got %s", got)
	}
}

func TestKeyAfterTheSample(t *testing.T) {
	for want, columns := range map[string][]int{"42703 line 2": {0, 1}, "1; 2": {0}} {
		request := formats.Request{Fields: numberAndText, Inferred: true, Columns: columns}
		if got := formatstest.Outcome(formatstest.Read(format, formatstest.File("{\"a\":1}\n{\"a\":2,\"late\":3}"), request)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestDuckDBFile(t *testing.T) {
	text := string(must(os.ReadFile("testdata/duckdb.json")))
	const want = "0|0|2024-01-01|2024-01-01 10:00:00.5+00|{0,NULL}|(0,é)|v; 1|0.25|2024-01-02|2024-01-01 10:00:00.5+00|{1,NULL}|(1,é)|NULL"
	if got := formatstest.Outcome(readText(text, must(inferText(text)))); got != want {
		t.Errorf("got %s", got)
	}
}

// The rows are full of what looks like the place between two.
func TestCutsOnlyBetweenRows(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, layout := range []struct{ open, between, close, indent string }{
		{"", "\n", "", ""}, {"", "", "", ""}, {"", "\r\n\n", "\n", "\n"}, {"", ",\n", "", "\n"}, {"[", ",", "]", ""}, {"[\n", ",\n", "\n]\n", "\n"},
	} {
		var rows, want []string
		for i := range 3000 {
			b := strings.Repeat([]string{"}\n{", `\`, `"`, "é{"}[r.IntN(4)], r.IntN(20))
			if i == 1000 {
				b = strings.Repeat("long", 20000)
			}
			rows = append(rows, strings.ReplaceAll(fmt.Sprintf(`{~"c":[{}~,~{}],~"b":%s,"a":%d~}`, must(json.Marshal(b)), i), "~", layout.indent))
			want = append(want, fmt.Sprint(i, "|", b))
		}
		text := layout.open + strings.Join(rows, layout.between)
		if got := formatstest.Outcome(readText(text+layout.close, numberAndText)); got != strings.Join(want, "; ") {
			t.Errorf("%q: got %.100q", layout, got)
		}
		text += layout.between + `{"a":"x"}`
		if got, want := formatstest.Outcome(readText(text+layout.close, numberAndText)), fmt.Sprintf("22P02 line %d, column a", strings.Count(text, "\n")+1); got != want {
			t.Errorf("%q: got %.100s, want %s", layout, got, want)
		}
	}
}

func TestShortRowsMakeSmallPieces(t *testing.T) {
	c, rows := cutter{src: strings.NewReader(strings.Repeat("{}\n", 50000)), maxObjects: 100}, 0
	for p, err := c.next(); err != io.EOF; p, err = c.next() {
		n := strings.Count(p.text, "{")
		if rows += n; err != nil || n > c.maxObjects {
			t.Fatalf("a piece has %d rows: %v", n, err)
		}
	}
	if rows != 50000 {
		t.Errorf("got %d rows", rows)
	}
}

func TestBrokenStream(t *testing.T) {
	in := formatstest.Stream{Reader: io.MultiReader(strings.NewReader("{}\n"), iotest.ErrReader(io.ErrUnexpectedEOF))}
	if _, err := formatstest.Read(format, in, formats.Request{Fields: numberAndText}); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}

func TestWriter(t *testing.T) {
	for _, c := range []struct {
		t          *column.Type
		text, want string
	}{
		{column.TypeJSON, "{\n\"a\":\t1}", `{ "a": 1}`},
		{formatstest.Declared(column.TupleOf(column.TypeInt8, column.TypeString)), "(1,'a')", `[1,"a"]`},
		{column.ArrayOf(column.TypeString), "{{a},{b}}", `[["a"],["b"]]`},
		{column.TypeDateTime, "2024-01-01 10:00:00", `"2024-01-01T10:00:00+00:00"`},
		{column.TypeString, "\xff", "22021 row 1, column x"},
	} {
		b := &column.Batch{Cols: []*column.Vector{must(formatstest.Parse(c.t, c.text))}, Len: 1}
		data, err := formatstest.Write(format, []column.Field{{Name: "x", Type: c.t}}, formats.Settings{}, b)
		if string(data) != `{"x":`+c.want+"}\n" && formatstest.Outcome(b, err) != c.want {
			t.Errorf("%s: got %s and %v, want %s", c.t, data, err, c.want)
		}
	}
}

// FuzzRead checks that the scanner agrees with encoding/json, and that no file breaks the reader.
func FuzzRead(f *testing.F) {
	fields, b := formatstest.EveryType(f)
	f.Add(string(must(formatstest.Write(format, fields, formats.Settings{}, b))))
	f.Add(string(must(os.ReadFile("testdata/duckdb.json"))))
	f.Add(`{"a":[{"b":-1.5e3},null],"c":"\u00e9\\"}`)
	f.Fuzz(func(t *testing.T, text string) {
		s := scanner{text: text}
		s.skip(0)
		s.peek()
		if valid := s.err == nil && s.at == len(text); valid != json.Valid([]byte(text)) && !strings.ContainsAny(text, "NI") &&
			!strings.Contains(text, `\u`) && len(text) < column.MaxJSONDepth {
			t.Fatalf("valid: %t", valid)
		}
		inferred, _ := inferText(text)
		for _, structure := range [][]column.Field{fields, inferred} {
			if b, err := readText(text, structure); err == nil {
				formatstest.Show(b)
			} else if sqlerr.From(err).Code == sqlerr.InternalError {
				t.Fatal(err)
			}
		}
	})
}
