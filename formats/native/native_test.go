package native

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/formats/formatstest"
	"github.com/pgch/pgch/formats/jsonrows"
	"github.com/pgch/pgch/sqlerr"
)

var format = Formats()[0]

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// settings knows the names of the types that these tests use.
func settings(t testing.TB, given ...string) formats.Settings {
	fields, _ := formatstest.EveryType(t)
	known := map[string]*column.Type{}
	for _, typ := range append(column.FieldTypes(fields), column.DecimalType(18, 3),
		&column.Type{Kind: column.Instant, Narrow: true, Zone: "UTC"}, &column.Type{Kind: column.Instant, Scale: 6, Zone: "UTC"},
		&column.Type{Kind: column.Instant, Scale: 3, Zone: "Asia/Tokyo"},
		&column.Type{Kind: column.Enum, Narrow: true, Labels: []column.EnumLabel{{Name: "x", Value: 1}}}) {
		known[typ.WithNullable(false).String()] = typ.WithNullable(false)
	}
	s := formatstest.Settings(given...)
	s.ParseType = func(name string) (*column.Type, error) {
		if typ := known[strings.NewReplacer(`\\`, `\`, `\'`, `''`).Replace(name)]; typ != nil {
			return typ, nil
		}
		return nil, sqlerr.New(sqlerr.UndefinedObject, "type %q does not exist", name)
	}
	return s
}

func readInferred(data []byte, s formats.Settings) (*column.Batch, error) {
	fields, err := infer(context.Background(), formatstest.File(data), s)
	if err != nil {
		return nil, err
	}
	return formatstest.Read(format, formatstest.File(data), formats.Request{Settings: s, Fields: fields})
}

func TestEveryTypeComesBack(t *testing.T) {
	fields, want := formatstest.EveryType(t)
	s := settings(t)
	data := must(formatstest.Write(format, fields, s, want))
	got := must(formatstest.Read(format, formatstest.Stream{Reader: iotest.OneByteReader(bytes.NewReader(data))}, formats.Request{Settings: s, Fields: fields}))
	for i, v := range got.Cols {
		if err := columntest.Diff(v, want.Cols[i]); err != nil {
			t.Errorf("%s: %v", v.Type, err)
		}
	}
}

func TestRandomVectorsComeBack(t *testing.T) {
	r, s := rand.New(rand.NewPCG(1, 2)), settings(t)
	for _, typ := range columntest.Types {
		fields := []column.Field{{Name: "x", Type: typ.WithNullable(true)}}
		want := column.NewBatch(column.FieldTypes(fields))
		var batches []*column.Batch
		for range 12 {
			v := columntest.Vector(r, typ, 1+r.IntN(column.BlockRows))
			batches = append(batches, &column.Batch{Cols: []*column.Vector{v}, Len: v.Len})
			want.Append(batches[len(batches)-1])
		}
		data := must(formatstest.Write(format, fields, s, batches...))
		got := must(formatstest.Read(format, formatstest.File(data), formats.Request{Settings: s, Fields: fields}))
		if err := columntest.Diff(got.Cols[0], want.Cols[0]); err != nil {
			t.Errorf("%s: %v", typ, err)
		}
	}
}

// ClickHouse wrote both files from one query.
func TestClickHouseFilesAgree(t *testing.T) {
	data, s := must(os.ReadFile("testdata/clickhouse.native")), settings(t)
	request := formats.Request{Settings: s, Fields: must(infer(context.Background(), formatstest.File(data), s))}
	got := must(formatstest.Read(format, formatstest.File(data), request))
	want := must(formatstest.Read(jsonrows.Formats()[0], formatstest.File(must(os.ReadFile("testdata/clickhouse.jsonl"))), request))
	if got.Len != 5 || len(got.Cols) != 32 {
		t.Fatalf("got %d rows of %d columns", got.Len, len(got.Cols))
	}
	for i, v := range got.Cols {
		if err := columntest.Diff(v, want.Cols[i]); err != nil {
			t.Errorf("%s: %v", request.Fields[i].Name, err)
		}
	}
}

func TestGivenStructure(t *testing.T) {
	text, number := column.TypeString, column.TypeInt64
	pair := column.TupleOf(number, text)
	for _, c := range []struct {
		file, name    string
		t             *column.Type
		setting, want string
	}{
		{"clickhouse", "I8", number, "", "-100; -50; 0; 50; 100"},
		{"clickhouse", "i8", column.TypeUInt8, "", "22003 row 1, column i8"},
		{"clickhouse", "u16", column.TypeInt16, "", "22003 row 4, column u16"},
		{"clickhouse", "n", number, "", "23502 row 3, column n"},
		{"clickhouse", "n", number, "input_format_null_as_default=1", "0; 1; 0; 3; 4"},
		{"clickhouse", "lcn", number.WithNullable(true), "", "0; NULL; 2; 0; NULL"},
		{"clickhouse", "an", column.ListOf(number), "", "23502 row 1, column an"},
		{"clickhouse", "a", column.ListOf(text), "", "{}; {0}; {0,1}; {0,1,2}; {0,1,2,3}"},
		{"clickhouse", "nt", column.RecordOf([]column.Field{{Name: "z", Type: column.ListOf(number)}, {Name: "x y", Type: text}}), "",
			"({0},0); ({1},1); ({0},2); ({1},3); ({0},4)"},
		{"clickhouse", "other", number, "", "42703"},
		{"clickhouse", "i8", number, "input_format_skip_unknown_fields=0", "42703"},
		{"oddities", "big", number, "", "0A000 column big"},
		{"oddities", "nothing", number.WithNullable(true), "", "NULL; NULL; NULL"},
		{"oddities", "empty", column.ListOf(number), "", "{}; {}; {}"},
		{"oddities", "day", column.TypeDate16, "", "2024-01-01; 2024-01-02; 2024-01-01"},
		{"oddities", "digits", column.TypeUUID, "", "22P02 row 1, column digits"},
		{"oddities", "total", number, "", "0; 1; 2"},
		{"oddities", "nested", column.ListOf(pair), "", `{"(0,a)"}; {"(1,a)"}; {"(2,a)"}`},
		{"oddities", "maybe", pair.WithNullable(true), "", "(0,x); NULL; (2,x)"},
	} {
		in := formatstest.File(must(os.ReadFile("testdata/" + c.file + ".native")))
		request := formats.Request{Settings: settings(t, c.setting), Fields: []column.Field{{Name: c.name, Type: c.t}}}
		if got := formatstest.Outcome(formatstest.Read(format, in, request)); got != c.want {
			t.Errorf("%s %s: got %s, want %s", c.name, c.t, got, c.want)
		}
	}
}

func TestAbsentAndUnreadColumns(t *testing.T) {
	data := must(os.ReadFile("testdata/oddities.native"))
	fields := []column.Field{{Name: "total", Type: column.TypeUInt64}, {Name: "absent", Type: column.TypeInt8}}
	for want, columns := range map[string][]int{"0|0; 0|1; 0|2": {1, 0}, "; ; ": {}} {
		request := formats.Request{Settings: settings(t), Fields: fields, Columns: columns}
		if got := formatstest.Outcome(formatstest.Read(format, formatstest.File(data), request)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestNoRowsKeepColumns(t *testing.T) {
	fields := []column.Field{{Name: "x", Type: column.ListOf(column.TypeDate16.WithNullable(true))}}
	data := must(formatstest.Write(format, fields, settings(t)))
	if got := formatstest.Describe(must(infer(context.Background(), formatstest.File(data), settings(t)))); got != "x Array(Nullable(Date))" {
		t.Errorf("got %s", got)
	}
}

func TestWriterRefusesWhatNativeLacks(t *testing.T) {
	fields := []column.Field{{Name: "x", Type: column.ArrayOf(column.TypeInt32).WithNullable(true)}}
	for text, want := range map[string]string{"NULL": "22004 column x", "{{1},{2}}": "0A000 column x", "[0:0]={1}": "0A000 column x"} {
		b := &column.Batch{Cols: []*column.Vector{must(formatstest.Parse(fields[0].Type, text))}, Len: 1}
		_, err := formatstest.Write(format, fields, settings(t), b)
		if got := formatstest.Outcome(b, err); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestTruncation(t *testing.T) {
	data, s := must(os.ReadFile("testdata/clickhouse.native")), settings(t)
	request := formats.Request{Settings: s, Fields: must(infer(context.Background(), formatstest.File(data), s)), Columns: []int{}}
	var whole []int
	for size := 1; size <= len(data); size++ {
		if b, err := formatstest.Read(format, formatstest.File(data[:size]), request); err == nil {
			whole = append(whole, b.Len)
		} else if sqlerr.From(err).Code != sqlerr.BadCopyFileFormat {
			t.Fatalf("%d bytes: %v", size, err)
		}
	}
	// The format has no end mark, so a file cut between blocks is a shorter file.
	if !slices.Equal(whole, []int{3, 5}) {
		t.Errorf("the files that passed had %v rows", whole)
	}
	broken := formatstest.Stream{Reader: io.MultiReader(bytes.NewReader(data), iotest.ErrReader(io.ErrUnexpectedEOF))}
	if _, err := formatstest.Read(format, broken, request); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a broken stream gave %v", err)
	}
}

func block(typeName, values string) []byte {
	return append(appendString([]byte("\x01\x02\x01x"), typeName), values...)
}

func TestDamage(t *testing.T) {
	word := func(x byte) string { return string([]byte{x, 7: 0}) }
	const inBlock = "22P04 block at row 1, column x"
	s := settings(t)
	for _, c := range []struct{ typeName, values, want string }{
		{"Bool", "\x01\x02", "22003 row 2, column x"},
		{`Enum8('a,b' = -1, 'it\'s\\' = 4)`, "\x04\x00", "22003 row 2, column x"},
		{"Decimal(9, 2)", "\xff\xff\xff\x7f\x00\x00\x00\x00", "22003 row 1, column x"},
		{"Date32", "\x00\x00\x00\x00\x00\x00\x00\x90", "22003 row 2, column x"},
		{"String", "\xff\xff\xff\xff\x01", inBlock},
		{"String", strings.Repeat("\xff", 12), inBlock},
		{"Array(Int8)", word(2) + word(1) + "ab", inBlock},
		{"Array(Int8)", word(0) + "\x00\x00\x00\x20\x00\x00\x00\x00", inBlock},
		{"Array(Int64)", word(0) + strings.Repeat("\xff", 8), inBlock},
		{"LowCardinality(String)", word(2), inBlock},
		{"LowCardinality(String)", word(1) + "\x00\x06\x00\x00\x00\x00\x00\x00" + word(1) + "\x00" + word(2) + "\x00\x01", "22P04 row 2, column x"},
		{"Nullable(Nullable(Int8))", "", inBlock},
		{"AggregateFunction(count)", "", "0A000 block at row 1, column x"},
		{strings.Repeat("Array(", 40) + "Int8" + strings.Repeat(")", 40), "", "54000 block at row 1, column x"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := formatstest.Outcome(readInferred(block(c.typeName, c.values), s))
		if runtime.ReadMemStats(&after); got != c.want || after.TotalAlloc-before.TotalAlloc > 1<<20 {
			t.Errorf("%s: got %s in %d bytes, want %s", c.typeName, got, after.TotalAlloc-before.TotalAlloc, c.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	s := settings(f)
	f.Add(must(os.ReadFile("testdata/clickhouse.native")))
	f.Add(must(os.ReadFile("testdata/oddities.native")))
	f.Add(block("Nullable(Tuple(Nothing, LowCardinality(Bool)))", ""))
	f.Add(block("Map(String, Nullable(Int8))", strings.Repeat("\x00", 16)))
	f.Fuzz(func(t *testing.T, data []byte) {
		b, err := readInferred(data, s)
		if err != nil {
			if sqlerr.From(err).Code == sqlerr.InternalError {
				t.Fatal(err)
			}
			return
		}
		for _, v := range b.Cols {
			for row := range v.Len {
				if v.Type.IsContainer() && !v.IsNull(row) && len(v.Str(row)) > 0 && v.Type.BreaksNotNull(v.Str(row)) {
					t.Fatalf("a %s holds a NULL", v.Type)
				}
			}
		}
		formatstest.Show(b)
	})
}
