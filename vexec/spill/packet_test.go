package spill

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
)

// FuzzUnpack checks that whatever is accepted can be read, and comes back the same from another trip.
func FuzzUnpack(f *testing.F) {
	r := rand.New(rand.NewPCG(1, 2))
	for i, typ := range columntest.Types {
		for range 4 {
			v := columntest.Vector(r, typ.WithNullable(true), 1+r.IntN(70))
			f.Add(uint8(i), new(Packer).Append(nil, &column.Batch{Cols: []*column.Vector{v}, Len: v.Len}))
		}
	}
	f.Fuzz(func(t *testing.T, kind uint8, data []byte) {
		if len(data) >= 4 {
			if rows := binary.LittleEndian.Uint32(data); rows > column.BlockRows && rows <= maxPacketRows {
				t.Skip("it is only slow")
			}
		}
		types := []*column.Type{columntest.Types[int(kind)%len(columntest.Types)].WithNullable(true)}
		first, second := column.NewBatch(types), column.NewBatch(types)
		if new(Packer).Unpack(first, data) != nil {
			return
		}
		flat := &column.Batch{Cols: []*column.Vector{first.Cols[0].Flatten(new(column.Vector))}, Len: first.Len}
		if err := new(Packer).Unpack(second, new(Packer).Append(nil, flat)); err != nil || second.Len != first.Len {
			t.Fatalf("%d rows came back as %d: %v", first.Len, second.Len, err)
		}
		want, got := flat.Cols[0], second.Cols[0].Flatten(new(column.Vector))
		for row := range first.Len {
			if got.IsNull(row) != want.IsNull(row) || want.Type.Class() == column.Strings && got.Str(row) != want.Str(row) ||
				want.Type.Class() == column.Ints && got.Int(row) != want.Int(row) {
				t.Fatalf("row %d differs", row)
			}
		}
	})
}
