package parquet

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

// crafted is a file of one leaf, in forms that neither our writer nor those of testdata use.
type crafted struct {
	name   string
	schema []schemaElement
	codec  codec
	rows   int64
	pages  []craftedPage
	want   string
}

type craftedPage struct {
	pageHeader
	body string
}

func pageV1(entries int32, how encoding, body string) craftedPage {
	return craftedPage{pageHeader{Size: int32(len(body)), Data: &dataHeader{entries, how, runLength, runLength}}, body}
}

func (c crafted) file() []byte {
	meta := &chunkMeta{Physical: *c.schema[len(c.schema)-1].Physical, Codec: c.codec, DataOffset: int64(len(magic))}
	data := []byte(magic)
	for _, p := range c.pages {
		p.StoredSize = int32(len(p.body))
		data = append(appendThrift(data, &p.pageHeader), p.body...)
		meta.Entries += int64(orZero(p.Data).Entries + orZero(p.DataV2).Entries)
	}
	meta.StoredSize = int64(len(data) - len(magic))
	tail := appendThrift(nil, &footer{
		Schema: append([]schemaElement{{Children: new(int32(1))}}, c.schema...), Rows: c.rows,
		RowGroups: []rowGroup{{Rows: c.rows, Columns: []columnChunk{{Meta: meta}}}},
	})
	return append(binary.LittleEndian.AppendUint32(append(data, tail...), uint32(len(tail))), magic...)
}

func levelsOf(greatest uint32, levels ...uint32) string {
	return string(appendLevels(nil, levels, greatest))
}

func craftedFiles() []crafted {
	const one, two, three = "\x01\x00\x00\x00", "\x02\x00\x00\x00", "\x03\x00\x00\x00"
	leaf := func(physical physicalType, r repetition) schemaElement {
		return schemaElement{Name: "x", Physical: &physical, Repetition: &r}
	}
	half, wide := leaf(fixedBytes, required), leaf(byteArray, required)
	half.Length, half.Logical = new(int32(2)), &logicalType{Float16: &marker{}}
	wide.Converted, wide.Precision, wide.Scale = new(convertedDecimal), new(int32(50)), new(int32(2))
	hadoop := pageV1(1, plain, "\x00\x00\x00\x04\x00\x00\x00\x05\x40"+two)
	hadoop.Size = 4
	return []crafted{{
		name: "a row that goes on in the next page, in a list of two levels", rows: 2, want: "Array(Int32) | {1,2,3} | {}",
		schema: []schemaElement{{Name: "x", Children: new(int32(1)), Converted: new(convertedList)}, leaf(int32Type, repeated)},
		pages: []craftedPage{
			pageV1(2, plain, levelsOf(1, 0, 1)+levelsOf(1, 1, 1)+one+two),
			pageV1(2, plain, levelsOf(1, 1, 0)+levelsOf(1, 1, 0)+three),
		},
	}, {
		name: "a repeated field", rows: 2, want: "Array(Int32) | {} | {1}", schema: []schemaElement{leaf(int32Type, repeated)},
		pages: []craftedPage{pageV1(2, plain, levelsOf(1, 0, 0)+levelsOf(1, 0, 1)+one)},
	}, {
		name: "a page of version 2 with runs of booleans", rows: 3, want: "Nullable(Bool) | t | NULL | t", codec: zstdCodec,
		schema: []schemaElement{leaf(boolean, optional)},
		pages: []craftedPage{{
			pageHeader{Kind: dataPageV2, Size: 8, DataV2: &dataHeaderV2{Entries: 3, Encoding: runLength, DefSize: 2, Compressed: new(false)}},
			"\x03\x05" + two + "\x04\x01",
		}},
	}, {
		name: "shared prefixes", rows: 2, want: "String | axis | axle", schema: []schemaElement{leaf(byteArray, required)},
		pages: []craftedPage{pageV1(2, deltaPrefixes, "\x80\x01\x04\x02\x00\x04\x00\x00\x00\x00"+"\x80\x01\x04\x02\x08\x03\x00\x00\x00\x00"+"axisle")},
	}, {
		name: "INT96", rows: 1, want: "DateTime64(9, 'UTC') | 1970-01-02 00:00:00.000000001+00", schema: []schemaElement{leaf(int96Type, required)},
		pages: []craftedPage{pageV1(1, plain, one+"\x00\x00\x00\x00\x8d\x3d\x25\x00")},
	}, {
		name: "half floats", rows: 3, want: "Float32 | 1.5 | -Infinity | 5.9604645e-08", schema: []schemaElement{half},
		pages: []craftedPage{pageV1(3, plain, "\x00\x3e\x00\xfc\x01\x00")},
	}, {
		name: "a decimal of 50 digits", rows: 1, want: "numeric | -2.56", schema: []schemaElement{wide},
		pages: []craftedPage{pageV1(1, plain, two+"\xff\x00")},
	}, {
		name: "Hadoop's LZ4", rows: 1, want: "Int32 | 2", codec: hadoopLZ4, schema: []schemaElement{leaf(int32Type, required)},
		pages: []craftedPage{hadoop},
	}}
}

func TestRarerForms(t *testing.T) {
	for _, c := range craftedFiles() {
		if got, err := readFile(c.file(), nil, settings()); err != nil {
			t.Errorf("%s: %v", c.name, err)
		} else if got := describe(got, []int{0, 1, 2}[:c.rows]...); got != c.want {
			t.Errorf("%s: got %s", c.name, got)
		}
	}
}

func TestFalseClaims(t *testing.T) {
	number := []schemaElement{{Name: "x", Physical: new(int32Type)}}
	list := []schemaElement{{Name: "x", Physical: new(int32Type), Repetition: new(repeated)}}
	huge := pageV1(1, plain, "\x80\x80\x80\x80\x01")
	huge.Size = 1 << 28
	for words, c := range map[string]crafted{
		"impossible size":       {schema: number, rows: 1, codec: snappyCodec, pages: []craftedPage{huge}},
		"too few values":        {schema: number, rows: 1 << 30, pages: []craftedPage{pageV1(1<<30, plain, "1234")}},
		"not in the dictionary": {schema: number, rows: 1, pages: []craftedPage{pageV1(1, rleDictionary, "\x01\x02\x00")}},
		"more rows":             {schema: list, rows: 1, pages: []craftedPage{pageV1(2, plain, levelsOf(1, 0, 0)+levelsOf(1, 0, 0))}},
		"do not add up":         {schema: list, rows: 2, pages: []craftedPage{pageV1(2, plain, levelsOf(1, 0, 1)+levelsOf(1, 1, 1)+"12345678")}},
		"contradict":            {schema: list, rows: 1, pages: []craftedPage{pageV1(2, plain, levelsOf(1, 0, 1)+levelsOf(1, 0, 1)+"1234")}},
	} {
		_, err := readFile(c.file(), nil, settings())
		wantError(t, err, sqlerr.BadCopyFileFormat, words)
	}
}

func TestRunsComeBack(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for width := range 33 {
		var want, got []uint32
		for range 50 {
			want = append(want, slices.Repeat([]uint32{uint32(r.Uint64() >> 32 >> (32 - width))}, 1+r.IntN(2)*r.IntN(70))...)
		}
		for d := newHybridDecoder(appendHybrid(nil, want, width), width); len(got) < len(want); {
			got = must(d.read(got, 1+r.IntN(len(want)-len(got))))
		}
		if !slices.Equal(got, want) {
			t.Errorf("width %d differs", width)
		}
	}
}
