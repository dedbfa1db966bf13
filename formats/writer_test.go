package formats

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
)

func writeAll(fields []column.Field, opts Options, b *column.Batch) []byte {
	w := NewWriter(fields, opts)
	out := w.AppendHeader(nil)
	for row := range b.Len {
		out = w.AppendRow(out, b.Cols, row)
	}
	return w.AppendTrailer(out)
}

func TestWriterQuotesOnlyWhatItMust(t *testing.T) {
	v := &column.Vector{Type: nullableText, Len: 6, Strings: []string{"a b", "", `\.`, "x,\"y\"", "\t\n", ""}}
	v.MakeNulls()[5] = true
	forcing := DefaultOptions(CSV)
	forcing.Header, forcing.Escape, forcing.ForceQuote = HeaderSkip, '\\', []bool{true}
	for want, opts := range map[string]Options{
		"a b\n\n\\\\.\nx,\"y\"\n\\t\\n\n\\N\n":                       DefaultOptions(Text),
		"a b\n\"\"\n\"\\.\"\n\"x,\"\"y\"\"\"\n\"\t\n\"\n\n":          DefaultOptions(CSV),
		"v\n\"a b\"\n\"\"\n\"\\\\.\"\n\"x,\\\"y\\\"\"\n\"\t\n\"\n\n": forcing,
	} {
		got := writeAll([]column.Field{{Name: "v", Type: v.Type}}, opts, &column.Batch{Cols: []*column.Vector{v}, Len: v.Len})
		if string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomOptions(r *rand.Rand, columns int) Options {
	opts := DefaultOptions(pick(r, Text, CSV, CSV, Binary))
	if opts.Format != Binary {
		opts.Delimiter, opts.Null = pick(r, opts.Delimiter, '|', '-', ' '), pick(r, opts.Null, "NULL")
		opts.Header = pick(r, HeaderNone, HeaderSkip, HeaderMatch)
	}
	if opts.Format == CSV {
		opts.Quote, opts.Escape, opts.Null = pick[byte](r, '"', '\''), pick[byte](r, 0, 0, '\\'), pick(r, opts.Null, "a")
		for range columns {
			opts.ForceQuote = append(opts.ForceQuote, r.IntN(3) == 0)
		}
	}
	return opts
}

func awkwardStrings(r *rand.Rand, rows int) *column.Vector {
	v := new(column.Vector)
	values := v.MakeStrings(nullableText, rows)
	nulls := v.MakeNulls()
	for row := range rows {
		for range r.IntN(4) {
			values[row] += pick(r, "a", "é", "a longer stretch", `\`, `\N`, `\.`, `"`, "'", ",", "|", "\t", "\n", "\r", "\v")
		}
		if r.IntN(5000) == 0 {
			values[row] += strings.Repeat("long", stretchBytes/2)
		}
		nulls[row] = r.IntN(10) == 0
	}
	return v
}

func TestWrittenRowsReadBack(t *testing.T) {
	for seed := range uint64(1000) {
		r := rand.New(rand.NewPCG(seed, 0))
		want := &column.Batch{Len: r.IntN(pick(r, 5, 50, 50, 2500))}
		var fields []column.Field
		for col := range 1 + r.IntN(4) {
			v := awkwardStrings(r, want.Len)
			if r.IntN(2) == 0 {
				v = columntest.Vector(r, pick(r, column.TypeInt64, column.TypeUInt64, column.TypeInt128, column.TypeBytea), want.Len)
			}
			want.Cols = append(want.Cols, v)
			fields = append(fields, column.Field{Name: fmt.Sprintf("column, \"%d\"", col), Type: v.Type.WithNullable(true)})
		}
		opts := randomOptions(r, len(fields))
		reader := NewReader(iotest.HalfReader(bytes.NewReader(writeAll(fields, opts, want))), fields, opts)
		reader.limits = pick(r, smallLimits(1+r.IntN(200)), defaultLimits())
		got, err := readAll(reader)
		for col := 0; col < len(fields) && err == nil; col++ {
			err = columntest.Diff(got.Cols[col], want.Cols[col])
		}
		if err != nil {
			t.Fatalf("seed %d, options %+v: %v", seed, opts, err)
		}
	}
}
