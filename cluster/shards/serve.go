package shards

import (
	"bufio"
	"context"
	"io"

	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/spill"
)

const (
	queryCall  = "shard-query"
	insertCall = "shard-insert"
)

// Host does what other nodes ask of this one's shard.
type Host interface {
	// Query answers with Reply.Decide and then, if it has accepted, with Reply.Rows.
	Query(ctx context.Context, q *Query, reply *Reply) error
	// BeginInsert fails if the replica cannot write to the table.
	BeginInsert(ctx context.Context, to Target) (Insertion, error)
}

// Insertion is a transaction that takes rows from another node. It ends in Close.
type Insertion interface {
	// Insert adds the rows that feed supplies, and returns how many were new.
	Insert(ctx context.Context, st *Statement, feed func(add func(*column.Batch) error) error) (int64, error)
	Commit(ctx context.Context) error
	// Run takes the place of both. It commits a statement, and returns how many rows that changed.
	Run(ctx context.Context, c *Command) (int64, error)
	Close()
}

// Serve lets the cluster's other nodes call on a host.
func Serve(node *cluster.Node, host Host) {
	node.Handle(queryCall, func(ctx context.Context, request io.Reader, w io.Writer) error {
		var q Query
		if err := readValue(request, headerFrame, &q); err != nil {
			return err
		}
		const writeSize = 64 << 10 // each write is flushed, and a selective filter makes small batches
		reply := &Reply{request: request, w: bufio.NewWriterSize(w, writeSize)}
		if err := host.Query(ctx, &q, reply); err != nil {
			return err
		}
		return reply.send(endFrame, reply.read)
	})
	node.Handle(insertCall, func(ctx context.Context, request io.Reader, w io.Writer) error {
		var to Target
		if err := readValue(request, headerFrame, &to); err != nil {
			return err
		}
		insertion, err := host.BeginInsert(ctx, to)
		if err != nil {
			return err
		}
		defer insertion.Close()
		if err := writeValue(w, verdictFrame, Accepted); err != nil {
			return err
		}
		return receive(ctx, insertion, request, w)
	})
}

// Reply is a host's end of a query.
type Reply struct {
	request io.Reader
	w       *bufio.Writer
	packer  spill.Packer
	spare   frame
	read    totals
}

// Inputs reads the rows that came with the query.
func (r *Reply) Inputs(types [][]*column.Type) (inputs []*column.Batch, err error) {
	for _, columns := range types {
		if r.spare, err = readFrame(r.spare, r.request); err != nil {
			return nil, err
		}
		rows := column.NewBatch(columns)
		if err := r.packer.Unpack(rows, r.spare.payload()); err != nil {
			return nil, err
		}
		inputs = append(inputs, rows)
	}
	return inputs, nil
}

// Decide sends the verdict.
func (r *Reply) Decide(v Verdict) error { return r.send(verdictFrame, v) }

func (r *Reply) send(kind byte, value any) error {
	if err := writeValue(r.w, kind, value); err != nil {
		return err
	}
	return r.w.Flush()
}

// Rows sends a batch of the result.
func (r *Reply) Rows(b *column.Batch) (err error) {
	if r.spare, err = packRows(r.spare, &r.packer, b); err == nil {
		_, err = r.w.Write(r.spare)
	}
	return err
}

// Count notes what the query has read, for the log of the node that asked.
func (r *Reply) Count(m *vexec.Meter) { r.read = totals{m.Rows.Load(), m.Bytes.Load()} }

// receive runs statements until it is told to commit.
func receive(ctx context.Context, insertion Insertion, request io.Reader, w io.Writer) error {
	var packer spill.Packer
	for {
		f, err := readFrame(nil, request)
		if err != nil {
			return err
		}
		if f.kind() == commitFrame {
			if err := insertion.Commit(ctx); err != nil {
				return err
			}
			return writeValue(w, endFrame, totals{})
		}
		if f.kind() == commandFrame {
			return obey(ctx, insertion, f, w)
		}
		var st Statement
		if err := f.decode(headerFrame, &st); err != nil {
			return err
		}
		added, err := insertion.Insert(ctx, &st, func(add func(*column.Batch) error) (err error) {
			rows := column.NewBatch(st.types())
			for {
				if f, err = readFrame(f, request); err != nil {
					return err
				} else if f.kind() != rowsFrame {
					return f.decode(endFrame, new(totals))
				}
				if err := packer.Unpack(rows, f.payload()); err != nil {
					return err
				}
				if err := add(rows); err != nil {
					return err
				}
			}
		})
		if err == nil {
			err = writeValue(w, endFrame, totals{Rows: added})
		}
		if err != nil {
			return err
		}
	}
}
