package parquet

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/tests/effort"
)

func TestEveryTypeComesBack(t *testing.T) {
	for typ, values := range map[*column.Type][]string{
		column.TypeBool:            {"t", "f"},
		column.TypeInt8:            {"-128", "127"},
		column.TypeInt16:           {"-32768", "32767"},
		column.TypeInt32:           {"-2147483648", "2147483647"},
		column.TypeUInt8:           {"0", "255"},
		column.TypeUInt16:          {"65535"},
		column.TypeUInt32:          {"4294967295", "1"},
		column.TypeInt128:          {"-170141183460469231731687303715884105728", "5"},
		column.TypeFloat32:         {"0.1", "-0", "NaN", "Infinity"},
		column.DecimalType(9, 2):   {"-9999999.99"},
		column.DecimalType(18, 0):  {"999999999999999999"},
		column.DecimalType(38, 10): {"-9999999999999999999999999999.9999999999", "0.0000000001"},
		column.TypeNumeric:         {"1.50", "NaN", "1e40"},
		column.TypeString:          {"", "naïve"},
		column.TypeDate:            {"0001-01-01", "infinity", "-infinity"},
		column.TypeDate16:          {"2149-06-06"},
		column.TypeDateTime:        {"2106-02-07 06:28:15"},
		column.TypeTimestampTZ:     {"1969-12-31 23:59:59.999999", "infinity", "-infinity"},
		column.TypeTimestamp:       {"9999-12-31 00:00:00"},
		instantType(1):             {"1960-01-01 00:00:00.5", "-infinity"},
		instantType(7):             {"1960-01-01 00:00:00.1234567"},
		instantType(9):             {"2020-01-01 00:00:00.123456789"},
		column.TypeTime:            {"24:00:00", "00:00:00.000001"},
		column.TypeInterval:        {"-1 mon 2 days -00:00:00.000001"},
		column.TypeUUID:            {"ff112233-4455-6677-8899-aabbccddeeff"},
		column.TypeJSON:            {`{"a":  1}`},
		column.TypeJSONB:           {`{"a": [1.0]}`},
		column.TypeInet:            {"10.0.0.1/8"},
		column.TypeIPv4:            {"255.0.0.1"},
		column.TypeIPv6:            {"2001:db8::1"},
		column.TypeOID:             {"4294967295"},

		{Kind: column.VarChar, Length: 3}:                                       {"ab "},
		{Kind: column.State, Function: "count"}:                                 {`\x00ff`},
		{Kind: column.Char, Length: 3}:                                          {"a"},
		{Kind: column.FixedString, Length: 3}:                                   {"a", "abc"},
		{Kind: column.Enum, Labels: []column.EnumLabel{{Name: "a", Value: -5}}}: {"a"},
	} {
		s := settings()
		s.ParseType = func(string) (*column.Type, error) { return typ, nil }
		want := must(parse(typ.WithNullable(true), append(values, null)...))
		got, err := readFile(must(writeColumn(want, s)), nil, s)
		if err != nil {
			t.Errorf("%s: %v", typ, err)
		} else if v := got.Cols[0]; v.Type.String() != want.Type.String() || !slices.Equal(texts(v), texts(want)) {
			t.Errorf("%s %q came back as %s %q", want.Type, texts(want), v.Type, texts(v))
		}
	}
}

func TestNoteOfAnotherTypeIsIgnored(t *testing.T) {
	s := settings()
	s.ParseType = func(string) (*column.Type, error) { return column.TypeInt8, nil }
	data := must(writeColumn(must(parse(column.TypeInt64, "1000")), s))
	if got := must(infer(context.Background(), &memoryFile{data: data}, s))[0].Type; got.Kind != column.Int64 {
		t.Errorf("inferred %s", got)
	}
}

func randomType(r *rand.Rand, depth int) *column.Type {
	t := columntest.Types[r.IntN(len(columntest.Types))]
	if depth > 0 {
		switch member := randomType(r, depth-1); r.IntN(3) {
		case 0:
			t = column.ListOf(member)
		case 1:
			t = column.MapOf(t, member)
		default:
			t = column.TupleOf(member, randomType(r, r.IntN(depth)))
		}
	}
	return t.WithNullable(r.IntN(2) == 0)
}

func randomVector(r *rand.Rand, t *column.Type, rows int) *column.Vector {
	v := new(column.Vector)
	if !t.IsContainer() {
		if v = columntest.Vector(r, t, rows); !t.Nullable {
			v.Nulls = nil
		}
		return v
	}
	ends, total, longest := make([]int, rows+1), 0, 1+r.IntN(3)
	for row := range rows {
		if total++; t.Kind != column.Record {
			total += r.IntN(longest+1) - 1
		}
		ends[row+1] = total
	}
	var members []*column.Vector
	for _, member := range t.Members() {
		members = append(members, randomVector(r, member, total))
	}
	var b column.Builder
	for row, nullShare := 0, r.IntN(3); row < rows; row++ {
		if t.Nullable && r.IntN(4) < nullShare {
			b.EndNull()
			continue
		}
		for at := ends[row]; at < ends[row+1]; at++ {
			for _, member := range members {
				b.Bytes = column.AppendCell(b.Bytes, member, at)
			}
		}
		if t.Kind == column.Array {
			b.Bytes = column.EndList(b.Bytes, ends[row+1]-ends[row])
		}
		b.End()
	}
	b.Finish(v, t)
	return v
}

// Whatever is written comes back, from blocks read in any order, and within the bounds.
func TestRandomColumnsComeBack(t *testing.T) {
	codecs := slices.Sorted(maps.Keys(codecNames))
	for seed := range effort.Choose[uint64](50, 150) {
		r := rand.New(rand.NewPCG(seed, 0))
		typ, size := randomType(r, r.IntN(2)*r.IntN(4)), []int{3, 100, column.BlockRows}[r.IntN(3)]
		want := column.NewVector(typ, 0)
		var batches []*column.Batch
		for range r.IntN(10) {
			v := randomVector(r, typ, 1+r.IntN(size))
			want.Append(v)
			batches = append(batches, &column.Batch{Cols: []*column.Vector{v}, Len: v.Len})
		}
		s := settings(codecSetting, codecs[r.IntN(len(codecs))], groupRowsSetting, strconv.Itoa(1+size/2+r.IntN(8*size)))
		in, start := &memoryFile{data: must(writeFile(fieldX(typ), s, batches...))}, 0
		err := eachSegment(in, requestAll(fieldX(typ), s), func(segment column.Segment) error {
			reader, bounds := must(segment.Column(0)), must(segment.Bounds(0))
			var got column.Vector
			for _, block := range r.Perm(segment.Blocks()) {
				if err := reader.Read(&got, block); err != nil {
					return err
				}
				lo := start + block*segment.Rows(0)
				if err := columntest.Diff(&got, want.Slice(lo, lo+segment.Rows(block))); err != nil {
					return err
				}
				if err := checkBounds(bounds, block, &got); err != nil {
					return err
				}
			}
			start += (segment.Blocks()-1)*segment.Rows(0) + segment.Rows(segment.Blocks()-1)
			return nil
		})
		if err != nil || start != want.Len {
			t.Fatalf("seed %d, %s: %d of %d rows: %v", seed, typ, start, want.Len, err)
		}
	}
}

func checkBounds(b *column.Bounds, block int, v *column.Vector) error {
	for row := 0; b != nil && row < v.Len; row++ {
		if v.IsNull(row) {
			if len(b.HasNulls) == 0 || !b.HasNulls[block] {
				return fmt.Errorf("row %d is NULL against the bounds", row)
			}
		} else if b.Min.IsNull(block) || column.CompareRows(v, row, b.Min, block) < 0 || column.CompareRows(v, row, b.Max, block) > 0 {
			return fmt.Errorf("row %d is outside the bounds", row)
		}
	}
	return nil
}

func TestWriterRefusals(t *testing.T) {
	one := must(parse(column.TypeInt32, "1"))
	_, err := writeColumn(one, settings(codecSetting, "lzo"))
	wantError(t, err, sqlerr.InvalidParameterValue, codecSetting)
	_, err = writeColumn(one, settings(groupRowsSetting, "0"))
	wantError(t, err, sqlerr.InvalidParameterValue, groupRowsSetting)
	_, err = writeFile(append(fieldX(one.Type), fieldX(one.Type)...), settings())
	wantError(t, err, sqlerr.DuplicateColumn, `"x"`)
	_, err = writeColumn(must(parse(column.ArrayOf(one.Type), "{{1},{2}}")), settings())
	wantError(t, err, sqlerr.FeatureNotSupported, "several dimensions")
	_, err = writeColumn(column.ConstInt(instantType(7), 1<<60), settings())
	wantError(t, err, sqlerr.DatetimeFieldOverflow, "column x")
}
