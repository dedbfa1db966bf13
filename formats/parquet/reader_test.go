package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
	"github.com/pgch/pgch/sqlerr"
)

// describe gives a line for each column: its type and some of its rows.
func describe(b *column.Batch, rows ...int) string {
	var lines []string
	for _, v := range b.Cols {
		line, all := v.Type.String(), texts(v)
		for _, row := range rows {
			line += " | " + all[row]
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func TestFileOfClickHouse(t *testing.T) {
	data := must(os.ReadFile("testdata/clickhouse.parquet"))
	fields := must(infer(context.Background(), &memoryFile{data: data}, settings()))
	for i, typ := range map[int]*column.Type{4: column.TypeInt128, 12: column.TypeDateTime, 14: column.TypeIPv4, 15: column.TypeIPv6} {
		fields[i].Type = typ // which the file does not tell
	}
	const want = `Bool | t | f
Int8 | 0 | -19
UInt32 | 4000000000 | 4000000019
UInt64 | 18446744073709551615 | 18446744073709551596
Int128 | -5 | 14
Float32 | 0 | 4.75
Decimal(9, 2) | 0.00 | -4.75
Decimal(38, 20) | -3.00000000000000000000 | 16.00000000000000000000
Nullable(String) | NULL | v1
FixedString(3) | a0 | a9
String | no | yes
Date32 | 2024-02-28 | 2024-03-18
DateTime | 2024-01-01 00:00:00+00 | 2024-01-01 00:00:19+00
UUID | 00112233-4455-6677-8899-aabbccddeeff | 00112233-4455-6677-8899-aabbccddeeff
IPv4 | 200.1.2.3 | 200.1.2.3
IPv6 | 2001:db8::1 | 2001:db8::1
Array(Array(UInt8)) | {} | {{},{0},{0,1}}
Map(String, Array(UInt64)) | {"k": [0], "e": []} | {"k": [19], "e": []}
Tuple(UInt64, String) | (0,x) | (19,x)`
	if got := describe(must(readFile(data, fields, settings())), 0, 19); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestFilesOfDuckDB(t *testing.T) {
	const want = `Int32 | -20 | -13 | 1373
Int64 | 0 | 1000000007 | 39601000277207
Float64 | 0 | 0.125 | 24.875
String | row 0 | row 1 | row 199
Decimal(12, 3) | -2.500 | -1.500 | 196.500
bytea | \xff00 | \xff00 | \xff00
time | 01:02:03.5 | 01:02:03.5 | 01:02:03.5
interval | 1 mon 2 days 00:00:03.004 | 1 mon 2 days 00:00:03.004 | 1 mon 2 days 00:00:03.004
timestamp | 1969-12-31 23:59:59.25 | -infinity | 1969-12-31 23:59:59.25
DateTime64(9, 'UTC') | 2020-01-01 00:00:00.123456789+00 | 2020-01-01 00:00:00.123456789+00 | 2020-01-01 00:00:00.123456789+00
json | {"n": 0} | {"n": 1} | {"n": 199}
Nullable(Array(Nullable(Int64))) | NULL | {} | {199,NULL}
Nullable(Tuple(a Nullable(Int64), b Nullable(Array(Nullable(Tuple(c Nullable(String))))))) | NULL | (,"{(x),NULL}") | (199,"{(x),NULL}")
Map(String, Nullable(Int64)) | {"k": 0, "z": null} | {"k": 1, "z": null} | {"k": 199, "z": null}`
	for _, name := range []string{"duckdb", "duckdb_v2"} {
		if got := describe(must(readFile(must(os.ReadFile("testdata/"+name+".parquet")), nil, settings())), 0, 1, 199); got != want {
			t.Errorf("%s: got\n%s", name, got)
		}
	}
}

func TestColumnsAreFoundByName(t *testing.T) {
	data := must(writeColumn(must(parse(column.TypeInt32, "7")), settings()))
	fields := []column.Field{{Name: "other", Type: column.TypeInt8}, {Name: "X", Type: column.TypeFloat64}}
	if got := describe(must(readFile(data, fields, settings())), 0); got != "Int8 | 0\nFloat64 | 7" {
		t.Errorf("got %s", got)
	}
	_, err := readFile(data, fields, settings(allowMissingSetting, "0"))
	wantError(t, err, sqlerr.UndefinedColumn, `"other"`)
	_, err = readFile(data, fields[:1], settings())
	wantError(t, err, sqlerr.UndefinedColumn, `"other"`)
}

func TestErrorsNameTheRow(t *testing.T) {
	numbers := column.TypeInt32.WithNullable(true)
	for _, c := range []struct {
		from, to *column.Type
		values   []string
		code     sqlerr.Code
	}{
		{numbers, column.TypeInt32, []string{"1", "1", "1", null}, sqlerr.NotNullViolation},
		{numbers, column.TypeInt8.WithNullable(true), []string{"1", "1", null, "300"}, sqlerr.NumericValueOutOfRange},
		{column.TypeString, column.TypeDate, []string{"2020-01-01", "2020-01-01", "2020-01-01", "soon"}, sqlerr.InvalidDatetimeFormat},
		{column.ListOf(numbers), column.ListOf(column.TypeInt32), []string{"{}", "{}", "{1,2,3}", "{1,NULL}"}, sqlerr.NotNullViolation},
		{column.TypeTimestampTZ, column.TypeDateTime, []string{"2020-01-01", "2020-01-01", "2020-01-01", "1969-01-01"}, sqlerr.DatetimeFieldOverflow},
	} {
		_, err := readFile(must(writeColumn(must(parse(c.from, c.values...)), settings(groupRowsSetting, "2"))), fieldX(c.to), settings())
		wantError(t, err, c.code, "file test.parquet, row 4, column x")
	}
}

func TestNullAsDefault(t *testing.T) {
	lenient := settings("input_format_null_as_default", "1")
	for _, c := range []struct {
		from, to *column.Type
		value    string
		want     string
	}{
		{column.TypeString, column.TypeString, "a", "String | a | "},
		{column.ListOf(column.TypeInt8.WithNullable(true)), column.ListOf(column.TypeInt8), "{1,NULL}", "Array(Int8) | {1,0} | {}"},
	} {
		data := must(writeColumn(must(parse(c.from.WithNullable(true), c.value, null)), lenient))
		if got := describe(must(readFile(data, fieldX(c.to), lenient)), 0, 1); got != c.want {
			t.Errorf("got %s", got)
		}
	}
}

func TestOnlyWhatIsWantedIsRead(t *testing.T) {
	const columns, groups, groupRows = 6, 4, 20000
	r, b := rand.New(rand.NewPCG(1, 1)), &column.Batch{Len: groups * groupRows}
	var fields []column.Field
	for col := range columns {
		v := column.NewVector(column.TypeInt64, b.Len)
		for row := range b.Len {
			v.PushInt(int64(row)<<44 | r.Int64N(1<<44))
		}
		fields, b.Cols = append(fields, column.Field{Name: fmt.Sprint("c", col), Type: v.Type}), append(b.Cols, v)
	}
	data := must(writeFile(fields, settings(groupRowsSetting, fmt.Sprint(groupRows)), b))
	in, request, sought := &memoryFile{data: data}, requestAll(fields, settings()), b.Cols[1].Ints[2*groupRows]
	request.Columns = []int{1, 2}
	err := eachSegment(in, request, func(segment column.Segment) error {
		if bounds := must(segment.Bounds(0)); sought < bounds.Min.Int(0) || sought > bounds.Max.Int(0) {
			return nil
		}
		if err := must(segment.Column(0)).Read(new(column.Vector), 0); err != nil {
			return err
		}
		return must(segment.Column(1)).Read(new(column.Vector), 2)
	})
	if most := int64(tailGuess + 2*len(data)/columns/groups + 1000); err != nil || in.reads.Load() != 2 || in.bytes.Load() > most {
		t.Errorf("%d reads of %d bytes, want the footer and one more, within %d: %v", in.reads.Load(), in.bytes.Load(), most, err)
	}
}

// A chunk that is larger than a window, and whose dictionary stops paying part of the way through.
func TestLargeChunk(t *testing.T) {
	want := column.NewVector(column.TypeString, 0)
	for row := range 100_000 {
		want.PushString(strings.Repeat("x", 70) + fmt.Sprint(max(row, 20_000)))
	}
	in := &memoryFile{data: must(writeColumn(want, settings(codecSetting, "none")))}
	err := eachSegment(in, requestAll(fieldX(want.Type), settings()), func(segment column.Segment) error {
		reader := must(segment.Column(0))
		var got column.Vector
		for _, block := range []int{0, 3, 4, 11, 12} {
			if err := reader.Read(&got, block); err != nil {
				return err
			}
			if lo := block * column.BlockRows; !slices.Equal(texts(&got), want.Strings[lo:lo+got.Len]) || block == 0 && got.Shape != column.Dict {
				t.Errorf("block %d differs, or has shape %d", block, got.Shape)
			}
		}
		return nil
	})
	if err != nil || in.Size() < maxWindow {
		t.Errorf("a file of %d bytes: %v", in.Size(), err)
	}
}

func TestLongRowGroupIsShared(t *testing.T) {
	typ := column.TypeInt64.WithNullable(true)
	want := column.NewVector(typ, 0)
	for row := range 5*leastPieceRows + 7 {
		if row%1000 == 0 {
			want.PushNull()
		} else {
			want.PushInt(int64(row / 3))
		}
	}
	in := &memoryFile{data: must(writeColumn(want, settings(groupRowsSetting, fmt.Sprint(2*leastPieceRows+100))))}
	got, count := column.NewVector(typ, 0), 0
	err := eachSegment(in, requestAll(fieldX(typ), settings()), func(segment column.Segment) error {
		reader := must(segment.Column(0))
		var v column.Vector
		for block := range segment.Blocks() {
			if err := reader.Read(&v, block); err != nil {
				return err
			}
			got.Append(&v)
		}
		count++
		return nil
	})
	if err := errors.Join(err, columntest.Diff(got, want)); err != nil || count != 7 || in.reads.Load() != 4 {
		t.Errorf("%d pieces in %d reads, want 7 in one for each group and the footer: %v", count, in.reads.Load(), err)
	}
}

func sampleFile() []byte {
	r := rand.New(rand.NewPCG(3, 3))
	list := column.ListOf(column.TupleOf(column.TypeInt64.WithNullable(true), column.MapOf(column.TypeBytea, column.TypeFloat64)))
	return must(writeColumn(randomVector(r, list, 20), settings(groupRowsSetting, "12")))
}

func TestTruncatedFileIsRefused(t *testing.T) {
	data := sampleFile()
	for size := range data {
		_, err := readFile(data[:size], nil, settings())
		wantError(t, err, sqlerr.BadCopyFileFormat, "file test.parquet")
	}
}

func TestDamagedPageIsRefused(t *testing.T) {
	data := sampleFile()
	want := texts(must(readFile(data, nil, settings())).Cols[0])
	for at := range len(data) - 8 - int(binary.LittleEndian.Uint32(data[len(data)-8:])) {
		changed := bytes.Clone(data)
		changed[at] ^= 1 << (at % 8)
		if got, err := readFile(changed, nil, settings()); err == nil && !slices.Equal(texts(got.Cols[0]), want) {
			t.Errorf("a change at byte %d gives other rows", at)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, name := range []string{"clickhouse", "duckdb", "duckdb_v2"} {
		f.Add(must(os.ReadFile("testdata/" + name + ".parquet")))
	}
	for _, c := range craftedFiles() {
		f.Add(c.file())
	}
	f.Add(sampleFile())
	f.Fuzz(func(t *testing.T, data []byte) {
		in := &memoryFile{data: data}
		fields, err := infer(context.Background(), in, settings())
		if err == nil {
			err = eachSegment(in, requestAll(fields, settings()), func(segment column.Segment) error {
				for col, field := range fields {
					must(segment.Bounds(col))
					var v column.Vector
					if err := must(segment.Column(col)).Read(&v, min(segment.Blocks()-1, 1)); err != nil {
						return err
					}
					for row := range v.Len {
						if field.Type.IsContainer() && !v.IsNull(row) && !column.Valid(field.Type, v.Str(row)) {
							t.Errorf("row %d is not a valid %s", row, field.Type)
						}
					}
					texts(&v)
				}
				return nil
			})
		}
		if err != nil && sqlerr.From(err).Code == sqlerr.InternalError {
			t.Error(err)
		}
	})
}
