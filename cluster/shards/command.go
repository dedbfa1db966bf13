package shards

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/pgch/pgch/cluster/ddl"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/spill"
)

// Command is a statement that changes a local table's rows, for one replica of each shard to run.
type Command struct {
	ddl.Entry
	// Types and Values are those of its parameters.
	Types  []*column.Type
	Values []byte
}

// NewCommand takes one row for each parameter.
func NewCommand(statement *ddl.Entry, params []*column.Vector) *Command {
	c := &Command{Entry: *statement, Values: new(spill.Packer).Append(nil, &column.Batch{Cols: params, Len: 1})}
	for _, p := range params {
		c.Types = append(c.Types, p.Type)
	}
	return c
}

// Params returns what NewCommand took.
func (c *Command) Params() ([]*column.Vector, error) {
	row := column.NewBatch(c.Types)
	if err := new(spill.Packer).Unpack(row, c.Values); err != nil {
		return nil, err
	}
	params := make([]*column.Vector, len(row.Cols))
	for i, v := range row.Cols {
		params[i] = new(column.Vector)
		params[i].MakeConst(v, 0, 1)
	}
	return params, nil
}

// Run has every shard commit a command, once each has a replica ready. It returns how many rows they changed.
func (l *Layout) Run(ctx context.Context, target Target, c *Command) (rows int64, err error) {
	o := &Outbox{Layout: l}
	defer o.Close()
	for shard := range l.Count() {
		o.streams = append(o.streams, &stream{Layout: l, shard: shard, target: target})
	}
	counts, errs := make([]int64, l.Count()), make([]error, l.Count())
	o.eachStream(func(i int, s *stream) { errs[i] = s.connect(ctx) })
	if err := cmp.Or(errs...); err != nil {
		return 0, err
	}
	request := valueFrame(commandFrame, c)
	o.eachStream(func(i int, s *stream) {
		refused := func(err error) bool { return sqlerr.From(err).Code == sqlerr.CannotConnectNow }
		errs[i] = s.attempt(ctx, refused, func(l *link) error {
			if err := l.write(request); err != nil {
				return err
			}
			answer, err := l.await(1)
			counts[i] = answer.Rows
			return err
		})
	})
	var outcomes []string
	var divided bool
	for shard, err := range errs {
		outcome := "has not run it"
		if err == nil {
			outcome, divided = "has run it", true
		} else if doubtful(err) {
			outcome, divided = "may or may not have run it", true
		}
		rows, outcomes = rows+counts[shard], append(outcomes, fmt.Sprintf("Shard %q %s.", l.name(shard), outcome))
	}
	if err = cmp.Or(errs...); err == nil || !divided {
		return rows, err
	}
	code := sqlerr.CompletionUnknown
	if ctx.Err() != nil {
		code = sqlerr.QueryCanceled
	}
	return 0, sqlerr.New(code, "the statement is atomic per shard, and has not succeeded on all: %v", err).WithDetail("%s", strings.Join(outcomes, " "))
}

// obey is the other end of Run.
func obey(ctx context.Context, insertion Insertion, f frame, w io.Writer) error {
	var c Command
	if err := f.decode(commandFrame, &c); err != nil {
		return err
	}
	rows, err := insertion.Run(ctx, &c)
	if err != nil {
		return err
	}
	return writeValue(w, endFrame, totals{Rows: rows})
}
