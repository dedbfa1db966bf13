package spill

import (
	"encoding/binary"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// Packer puts batches in the form that they have in a file, for other nodes of a
// cluster, which know their types. It is for one goroutine.
type Packer struct {
	encoder encoder
	decoder decoder
}

// Append appends a batch to dst.
func (p *Packer) Append(dst []byte, b *column.Batch) []byte {
	if dst = binary.LittleEndian.AppendUint32(dst, uint32(b.Len)); b.Len == 0 {
		return dst
	}
	return p.encoder.appendBatch(dst, b)
}

// maxPacketRows is more than any sender packs. Equal values take no bytes, so the size of a packet does not bound its rows.
const maxPacketRows = 1 << 26

var errBadPacket = sqlerr.New(sqlerr.ProtocolViolation, "another node sent rows that do not fit their types")

// Unpack makes dst, whose vectors have their types, the batch that is all of data. It keeps no reference to data.
func (p *Packer) Unpack(dst *column.Batch, data []byte) (err error) {
	defer func() {
		if recover() != nil {
			err = errBadPacket
		}
	}()
	p.decoder.rest = data[:len(data):len(data)]
	dst.Len = int(binary.LittleEndian.Uint32(p.decoder.take(4)))
	expect(dst.Len <= maxPacketRows)
	for _, v := range dst.Cols {
		if dst.Len == 0 {
			v.MakeZeros(v.Type, 0)
		} else {
			p.decoder.vector(v, dst.Len)
		}
	}
	if len(p.decoder.rest) > 0 {
		return errBadPacket
	}
	return nil
}
