// Package shards carries the work of Distributed tables between nodes: the fragments of
// queries and their results, and the rows of inserts. It chooses among a shard's replicas,
// and turns to another when one fails. What a fragment or an insert means is up to a Host.
//
// A call is a series of frames each way: a kind, a size in four bytes, and so many bytes.
//
//	query:   header, rows of each input                →  verdict, rows..., end
//	insert:  header                                    →  verdict
//	         for each statement: header, rows..., end  →  end
//	         commit                                    →  end
//	change:  header                                    →  verdict
//	         command                                   →  end
package shards

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"math"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/spill"
)

// frame is a whole one, with its kind and size.
type frame []byte

const (
	headerFrame  = 'h'
	verdictFrame = 'v'
	rowsFrame    = 'r'
	endFrame     = 'e'
	commitFrame  = 'c'
	commandFrame = 'x'

	framePrefix = 5
)

var errProtocol = sqlerr.New(sqlerr.ProtocolViolation, "another node sent a message out of turn")

func (f frame) kind() byte      { return f[0] }
func (f frame) payload() []byte { return f[framePrefix:] }

func (f frame) sealed() frame {
	binary.LittleEndian.PutUint32(f[1:], uint32(len(f.payload())))
	return f
}

// valueFrame holds one of this package's messages, which always have a form in JSON.
func valueFrame(kind byte, value any) frame {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return append(frame{kind, 0, 0, 0, 0}, encoded...).sealed()
}

// packRows reuses the memory of dst.
func packRows(dst frame, packer *spill.Packer, b *column.Batch) (frame, error) {
	if dst = packer.Append(append(dst[:0], rowsFrame, 0, 0, 0, 0), b); int64(len(dst)) > math.MaxUint32 {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a block of more than 4 GB cannot be sent to another node")
	}
	return dst.sealed(), nil
}

// readFrame reuses the memory of dst, which grows with the bytes that arrive and not with the size that is claimed.
func readFrame(dst frame, r io.Reader) (frame, error) {
	const firstRead = 1 << 20
	dst = column.Resize(dst, framePrefix)
	_, err := io.ReadFull(r, dst)
	for size := framePrefix + int(binary.LittleEndian.Uint32(dst[1:])); err == nil && len(dst) < size; {
		have := len(dst)
		dst = append(dst, make([]byte, min(size-have, max(have, firstRead)))...)
		_, err = io.ReadFull(r, dst[have:])
	}
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return nil, errProtocol
	}
	return dst, err
}

func (f frame) decode(kind byte, value any) error {
	if f.kind() != kind || json.Unmarshal(f.payload(), value) != nil {
		return errProtocol
	}
	return nil
}

func readValue(r io.Reader, kind byte, value any) error {
	f, err := readFrame(nil, r)
	if err != nil {
		return err
	}
	return f.decode(kind, value)
}

func writeValue(w io.Writer, kind byte, value any) error {
	_, err := w.Write(valueFrame(kind, value))
	return err
}
