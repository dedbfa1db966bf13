package delimited

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/formats/formatstest"
	"github.com/pgch/pgch/sqlerr"
)

// parseType knows the types that these tests name.
func parseType(name string) (*column.Type, error) {
	switch outer, inner, _ := strings.Cut(strings.TrimSuffix(name, ")"), "("); outer {
	case "Nullable", "Array":
		t, err := parseType(inner)
		if err != nil {
			return nil, err
		} else if outer == "Array" {
			return column.ListOf(t), nil
		}
		return t.WithNullable(true), nil
	case "Tuple":
		t, pending := formatstest.Declared(column.RecordOf(nil)), ""
		for part := range strings.SplitSeq(inner, ",") {
			if pending += part; strings.Count(pending, "(") > strings.Count(pending, ")") {
				pending += ","
				continue
			}
			name, rest, _ := strings.Cut(strings.TrimSpace(pending), " ")
			member, err := parseType(rest)
			if err != nil {
				return nil, err
			}
			t.Fields, pending = append(t.Fields, column.Field{Name: name, Type: member}), ""
		}
		return t, nil
	}
	for _, t := range append([]*column.Type{
		column.TypeBool, column.TypeInt8, column.TypeInt32, column.TypeInt64, column.TypeUInt8, column.TypeUInt32, column.TypeUInt64,
		column.TypeFloat64, column.DecimalType(9, 2), column.TypeString, column.TypeUUID,
		column.TypeDate16, column.TypeDate, column.TypeDateTime, {Kind: column.Instant, Scale: 3},
	}, columntest.Types...) {
		if t.String() == name {
			return t, nil
		}
	}
	return nil, fmt.Errorf("no type %s", name)
}

// settings takes pairs of name=value between ampersands.
func settings(pairs string) formats.Settings {
	s := formatstest.Settings(strings.Split(pairs, "&")...)
	s.ParseType = parseType
	return s
}

// readAll reads a file with the given fields, or else with inferred ones.
func readAll(f format, text string, fields []column.Field, s formats.Settings) (_ []column.Field, all *column.Batch, err error) {
	request := formats.Request{Settings: s, Fields: fields, Inferred: fields == nil}
	if request.Inferred {
		if request.Fields, err = f.infer(context.Background(), formatstest.File(text), s); err != nil {
			return nil, nil, err
		}
	}
	all, err = formatstest.Read(f.describe(""), formatstest.File(text), request)
	return request.Fields, all, err
}

// show reads text and returns its rows, after its columns if they are inferred, or else all of an error.
func show(f format, text, structure, pairs string) string {
	var fields []column.Field
	if structure != "" {
		t, err := parseType("Tuple(" + structure + ")")
		if err != nil {
			panic(err)
		}
		fields = t.Fields
	}
	fields, all, err := readAll(f, text, fields, settings(pairs))
	if err != nil {
		e := sqlerr.From(err)
		return fmt.Sprintf("error: %s: %s: %s", e.Where, e.Message, e.Hint)
	}
	var lines, header []string
	for _, field := range fields {
		header = append(header, strings.ToLower(field.Name)+" "+field.Type.WithNullable(false).String())
	}
	if structure == "" {
		lines = append(lines, strings.Join(header, ", "))
	}
	for row := range all.Len {
		var values []string
		for _, v := range all.Cols {
			if v.IsNull(row) {
				values = append(values, "NULL")
			} else {
				values = append(values, string(column.TextEncoder(v.Type, column.TextOptions{ClickHouse: true})(nil, v, row)))
			}
		}
		lines = append(lines, strings.Join(values, "|"))
	}
	return strings.Join(lines, "\n")
}

var csv, tsv = format{}, format{escaped: true}

func TestSpellingsGiveTheSameTable(t *testing.T) {
	const (
		plain     = "id,day,name,amount\n1,2024-03-14,Harbour Books,1249.50\n2,2024-04-02,\"Berg, Co\",19.99\n"
		structure = "id UInt32, day Date, name String, amount Decimal(9, 2)"
		columns   = "id Int64, day Date, name String, amount Float64\n"
		rows      = "1|2024-03-14|Harbour Books|1249.5\n2|2024-04-02|Berg, Co|19.99"
	)
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plain) }
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	for name, text := range map[string]string{
		"plain":              plain,
		"byte-order mark":    "\ufeff" + plain,
		"UTF-16":             utf16,
		"CRLF":               with("\n", "\r\n"),
		"CR":                 with("\n", "\r"),
		"mixed line ends":    with("50\n", "50\r\n"),
		"no last line end":   with("99\n", "99"),
		"empty rows":         with("50\n", "50\n\n  \n,,,\n") + ",,,\n\n",
		"title":              "Orders,,,\n,,,\n" + plain,
		"export details":     "sep=,\n# Exported, today\n" + plain,
		"header case":        with("id,day", "ID ,Day"),
		"spaces":             with(", ", ", ", ",", " , "),
		"trailing separator": with("\n", ",\n"),
		"tabs":               with(`"Berg, Co"`, "Berg, Co", ",", "\t"),
		"decimal commas":     with(`"Berg, Co"`, "Berg, Co", ",", ";", ".", ","),
		"thousands commas":   with("1249.50", `"1,249.50"`),
		"thousands points":   with(", ", ", ", ",", ";", "1249.50", "1.249,50", ".", ","),
		"thousands spaces":   with(", ", ", ", ",", ";", "1249.50", "1\u00a0249,50", ".", ","),
		"exponents":          with("1249.50", "1.2495E+03"),
		"day first":          with("2024-03-14", "14/03/2024", "2024-04-02", "02/04/2024"),
		"month first":        with("2024-03-14", "3/14/2024", "2024-04-02", "4/2/2024"),
		"points in dates":    with("2024-03-14", "14.03.2024", "2024-04-02", "2.4.2024"),
		"month names":        with("2024-03-14", "14 Mar 2024", "2024-04-02", `"April 2, 2024"`),
		"slashes in dates":   with("-", "/"),
	} {
		if got := show(csv, text, "", ""); got != columns+rows {
			t.Errorf("%s, inferred:\n%s", name, got)
		}
		if got := show(csv, text, structure, ""); got != rows {
			t.Errorf("%s, given:\n%s", name, got)
		}
	}
}

func TestReading(t *testing.T) {
	for _, c := range []struct {
		format                          format
		text, structure, settings, want string
	}{
		{csv, "1,a\n2,b\n", "", "", "c1 Int64, c2 String\n1|a\n2|b"},
		{csv, "a,b\nc,d\n", "", "", "c1 String, c2 String\na|b\nc|d"},
		{csv, ",a,a\n0,1,2\n", "", "", "c1 Int64, a Int64, a_3 Int64\n0|1|2"},
		{csv, "zip,n\n01234,1\n90210,2\n", "", "", "zip String, n Int64\n01234|1\n90210|2"},
		{csv, "n,m\n18446744073709551615,0.12345678901234567890\n", "", "", "n UInt64, m numeric\n18446744073709551615|0.12345678901234567890"},
		{csv, "true,2024-01-02 03:04:05,1950-01-01,\"[1,2]\"\n", "", "", "c1 Bool, c2 DateTime, c3 Date32, c4 Array(Nullable(Int64))\ntrue|2024-01-02 03:04:05|1950-01-01|[1,2]"},
		{csv, "1,\"5\"\n2,\"6\"\n3,\"x\"\n", "", "", "c1 Int64, c2 String\n1|5\n2|6\n3|x"},
		{csv, "a,b\nUInt8,Date\n1,2024-01-02\n", "", "", "a UInt8, b Date\n1|2024-01-02"},
		{csv, "n\n1\n\n3\n", "", "", "n Int64\n1\nNULL\n3"},
		{csv, "a,n\nx,1\ny,n/a\n", "", "format_csv_null_representation=n/a", "a String, n Int64\nx|1\ny|NULL"},
		{csv, "a,n\nx,1\ny,n/a\n", "", "schema_inference_hints=n String", "a String, n String\nx|1\ny|n/a"},
		{csv, "Order ID,x,B\n1,2,3\n", "b Int8, order_id Int8", "", "3|1"},
		{csv, "a\n1\n", "a Int8, b Nullable(Int8)", "", "1|NULL"},
		{csv, "x,y\nkey,value\n", "key String, value String", "", "x|y\nkey|value"},
		{csv, "5\" nail,\" a\"\"\nb \"\n", "a String, b String", "", "5\" nail| a\"\nb "},
		{csv, "1,,,\"\",\\N,\"\\N\"\n", "n Int8, a String, b Nullable(String), c Nullable(String), d Nullable(String), e String", "", `1||NULL||NULL|\N`},
		{csv, "3.0,\"1,234,567\",07\n", "a Int8, b Int32, c Int8", "", "3|1234567|7"},
		{csv, "1,\n", "a Int8, b Int8", "input_format_null_as_default=1", "1|0"},
		{csv, ",\n", "a String, b String", "input_format_skip_empty_rows=0", "|"},
		{csv, "03/04/24 10:30\n", "d DateTime", "input_format_date_order=dmy", "2024-04-03 10:30:00"},
		{csv, "x;1.234\n", "a String, n Float64", "input_format_decimal_separator=,", "x|1234"},
		{csv, "caf\xe9\n", "a String", "input_format_encoding=latin1", "café"},
		{csv, "a \"b,c,d\n1:2\n", "a Int8, b Int8", "input_format_csv_skip_first_lines=1&format_csv_delimiter=:", "1|2"},
		{format{headerRows: 1}, "x,y\n1,2\n", "a Int8, b Int8", "input_format_with_names_use_header=0", "1|2"},
		{tsv, "a\\tb\\\\\t C:\\dir \t\\N\t['\\\\']\n", "a String, b String, c Nullable(Int8), d Array(String)", "", "a\tb\\| C:\\dir |NULL|['\\\\']"},
		{csv, "1,a,2,3\n", "t Tuple(x Int8, y String, z Tuple(w Int8)), n Int8", "", "(1,'a',(2))|3"},
		{csv, "n,t.y,t.x\n3,2,1\n", "t Tuple(x Int8, y Int8), n Int8", "", "(1,2)|3"},
		{csv, "\"(1,2)\",3\n", "t Tuple(x Int8, y Int8), n Int8", "", "(1,2)|3"},
		{tsv, "\"a phrase\"\t1\n", "a String, n Int8", "", `"a phrase"|1`},
		{tsv, "\"a\"\"b\"\t5\" nail\n", "a String, b String", "", `"a""b"|5" nail`},
		{tsv, "\"a\"\"b\"\t1\n", "a String, n Int8", "input_format_tsv_keep_quotes=1", `"a""b"|1`},
		{csv, "a;n;m\nx;−1 249,5;−3\n", "", "", "a String, n Float64, m Int64\nx|-1249.5|-3"},
		{tsv, "\t\n", "a String, b String", "", "|"},
	} {
		if got := show(c.format, c.text, c.structure, c.settings); got != c.want {
			t.Errorf("%q gives\n%s\nwant\n%s", c.text, got, c.want)
		}
	}
}

func TestErrorsNameTheLineAndTheRemedy(t *testing.T) {
	const sampleRows = pieceBytes / 8
	late := func(usual, odd string) string {
		return "a,b\n" + strings.Repeat("abcdefg,"+usual+"\n", sampleRows) + "x," + odd
	}
	lateLine := fmt.Sprintf("line %d, column b", sampleRows+2)
	for _, c := range []struct{ text, structure, settings, where, says string }{
		{"d\n03/04/2024\n", "", "", "line 2, column d", "--date-order"},
		{"03/04/2024\n", "d Date32", "", "line 1, column d", "--date-order"},
		{"d\n13/04/2024\n04/13/2024\n05/06/2024\n", "", "", "line 4, column d", "--date-order"},
		{"a;n\nx;1.234\n", "", "", "line 2, column n", "--decimal"},
		{"x,\"1,234\"\n", "a String, n Int32", "", "line 1, column n", "--decimal"},
		{"a,n\nx,1\ny,2\nTotal,about 3\n", "", "", "line 4, column n", "--types"},
		{"a,n\nx,n/a\ny,2\n", "", "", "line 2, column n", "--null"},
		{"i,n\n1,$5.00\n", "", "", "line 2, column n", "unit"},
		{"a,n\r\"x\ry\",1\rcaf\xe9,2\r", "", "", "line 4, column a", "--encoding"},
		{"a,b\n1,2\n3,4\n5", "", "", "line 4", `missing data for column "b"`},
		{"a,b\n1,2\n3,4\n5,6,7", "", "", "line 4", "3 fields"},
		{"a,b\n1,2\n3,\"4", "", "", "line 3", "never closed"},
		{"1,\"a\"b\n", "", "", "line 1", "closing quote"},
		{"1,1\n1,x\nx,1\n", "a Int8, b Int8", "", "line 2, column b", "invalid input"},
		{"1,\n", "a Int8, b Int8", "", "line 1, column b", "--null-as-default"},
		{"1.5\n", "a Int8", "", "line 1, column a", "invalid input"},
		{"a,c\n1,2\n", "a Int8, b Nullable(Int8)", "", "line 1", `no column "b"`},
		{"a,c\n1,2\n", "a Int8", "input_format_skip_unknown_fields=0", "line 1", `"c"`},
		{"", "", "", "", "empty"},
		{strings.Repeat("1,", maxFields), "", "", "line 1", "more than"},
		{"1\n", "", "input_format_encoding=nonsense", "", "character set"},
		{late("1", "007"), "", "", lateLine, "leading zero"},
		{late("1", "1.5"), "", "", lateLine, "--types"},
		{late("1.5", `"1,5"`), "", "", lateLine, "decimal mark"},
		{late("2024-01-02", "2024-01-02 10:30"), "", "", lateLine, "time of day"},
		{late("2024-01-02 10:30:00", "2024-01-02 10:30:00.5"), "", "", lateLine, "fraction"},
	} {
		if got := show(csv, c.text, c.structure, c.settings); !strings.HasPrefix(got, "error: "+c.where+":") || !strings.Contains(got, c.says) {
			t.Errorf("%.60q gives %.300s, want %s and %s", c.text, got, c.where, c.says)
		}
	}
}

func TestQuotedTSVIsRefused(t *testing.T) {
	for text, line := range map[string]int{
		"a\tn\n\"said \"\"no\"\"\"\t1\n": 2, "\"a\"\t\"n\"\n\"x\"\t1\n": 1, "a\tn\nx\t1\n\"y\tz\"\t2\n": 3, "a\tn\n\"x\ny\"\t1\n": 2,
	} {
		if got := show(tsv, text, "", ""); !strings.HasPrefix(got, fmt.Sprintf("error: line %d:", line)) || !strings.Contains(got, "--format CSV") {
			t.Errorf("%q gives %s", text, got)
		}
		if got := show(csv, text, "", ""); !strings.HasPrefix(got, "a String, n Int64\n") {
			t.Errorf("as CSV, %q gives %s", text, got)
		}
	}
}

func TestBrokenStreamIsAnError(t *testing.T) {
	in := formatstest.Stream{Reader: io.MultiReader(strings.NewReader(strings.Repeat("1\n", pieceBytes)), iotest.ErrReader(io.ErrUnexpectedEOF))}
	request := formats.Request{Fields: []column.Field{{Name: "n", Type: column.TypeInt8}}}
	if _, err := formatstest.Read(csv.describe(""), in, request); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}

func writeAll(t *testing.T, f format, fields []column.Field, rows *column.Batch, s formats.Settings) string {
	var out bytes.Buffer
	w, err := f.write(&out, fields, s)
	for lo := 0; lo < rows.Len && err == nil; lo += 17 {
		var some column.Batch
		some.Borrow(rows, lo, min(lo+17, rows.Len))
		err = w.Write(&some)
	}
	if err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestRandomValuesComeBack(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, f := range []format{csv, tsv, {headerRows: 1}, {escaped: true, headerRows: 2}} {
		for _, typ := range columntest.Types {
			typ = typ.WithNullable(true)
			fields := []column.Field{{Name: "a \"b\"\tc", Type: typ}}
			want := &column.Batch{Cols: []*column.Vector{columntest.Vector(r, typ, 200)}, Len: 200}
			_, got, err := readAll(f, writeAll(t, f, fields, want, settings("")), fields, settings(""))
			if err == nil {
				err = columntest.Diff(got.Cols[0], want.Cols[0])
			}
			if err != nil {
				t.Errorf("%+v, %s: %.200v", f, typ, err)
			}
		}
	}
}

func TestEdgeValuesComeBack(t *testing.T) {
	fields, want := formatstest.EveryType(t)
	for _, f := range []format{csv, tsv, {headerRows: 1}} {
		_, got, err := readAll(f, writeAll(t, f, fields, want, settings("")), fields, settings(""))
		if got := formatstest.Outcome(got, err); got != formatstest.Show(want) {
			t.Errorf("%+v gives %v\n%s\nwant\n%s", f, err, got, formatstest.Show(want))
		}
	}
}

func TestWritingFollowsClickHouse(t *testing.T) {
	const text = `"n","s","t.x","t.y","a"` + "\n" + `1.5,"a""b",\N,"2024-03-14","['x']"` + "\n"
	structure, _ := parseType("Tuple(n Float64, s String, t Tuple(x Nullable(Int8), y Date), a Array(String))")
	fields, rows, err := readAll(csv, text, structure.Fields, settings(""))
	if err != nil {
		t.Fatal(err)
	}
	for f, want := range map[format]string{{headerRows: 1}: text, tsv: "1.5\ta\"b\t(NULL,'2024-03-14')\t['x']\n"} {
		if got := writeAll(t, f, fields, rows, settings("")); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestRepeatedHourKeepsItsOffset(t *testing.T) {
	const first = 1729989000
	fields := []column.Field{{Name: "t", Type: &column.Type{Kind: column.Instant, Zone: "Europe/Oslo"}}}
	v := &column.Vector{Type: fields[0].Type, Len: 2, Ints: []int64{first, first + 3600}}
	got := writeAll(t, tsv, fields, &column.Batch{Cols: []*column.Vector{v}, Len: 2}, settings(""))
	if want := "2024-10-27 02:30:00\n2024-10-27 02:30:00+01\n"; got != want {
		t.Errorf("got %q", got)
	}
}

// The files hold the same rows.
func TestFilesOfOtherDatabases(t *testing.T) {
	text := func(name string) string {
		data, err := os.ReadFile("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	typedCSV, typedTSV := format{headerRows: 2}, format{headerRows: 2, escaped: true}
	fields, want, err := readAll(typedCSV, text("clickhouse.csv"), nil, settings(""))
	if err != nil || want.Len != 3 {
		t.Fatal(want, err)
	}
	for name, f := range map[string]format{"clickhouse.tsv": typedTSV, "duckdb.csv": csv} {
		_, got, err := readAll(f, text(name), fields, settings(""))
		if err != nil {
			t.Fatal(name, err)
		}
		for col, field := range fields {
			if err := columntest.Diff(got.Cols[col], want.Cols[col]); err != nil {
				t.Errorf("%s, %s: %v", name, field.Name, err)
			}
		}
	}
}

func TestCutsFallBetweenRecords(t *testing.T) {
	r, s := rand.New(rand.NewPCG(3, 4)), syntax{delimiter: ',', trim: true}
	values := []string{"", "a", `5"`, `a""`, `""`, `""""`, `"a"`, ` "a,""" `, "\"\n\"", "\",\r\n,\"", "\"a\"\"\n\"\"b\""}
	for range 300 {
		text, ends := "", []int{0}
		for range 6 {
			text += values[r.IntN(len(values))] + "," + values[r.IntN(len(values))] + []string{"\n", "\r\n"}[r.IntN(2)]
			ends = append(ends, len(text))
		}
		for size := range len(text) + 1 {
			after, _ := slices.BinarySearch(ends, size+1)
			if got := s.wholeRecords(text[:size]); got != ends[after-1] {
				t.Fatalf("%q is cut at %d, not %d", text[:size], got, ends[after-1])
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("Title;;\nid;day;x\n1;14.03.2024;\"1.249,50\"\n;;\n", uint8(0))
	f.Add("a\tb\nString\tArray(Int8)\n\\N\\t\t[1]\r", uint8(5))
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		fields, all, err := readAll(format{escaped: choice&1 == 1, headerRows: int(choice/2) % 3}, text, nil, settings(""))
		if err != nil {
			return
		}
		for col, v := range all.Cols {
			if v.Len != all.Len || v.Type.Kind == column.String && column.CheckText(strings.Join(v.Strings, " ")) != nil {
				t.Errorf("column %s has %d of %d rows: %q", fields[col].Name, v.Len, all.Len, v.Strings)
			}
		}
	})
}
