package table

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
)

// Selection is some of a table's parts: those of one partition, a single one or,
// as the zero value, all.
type Selection struct {
	limited   bool
	partition string
	// single picks the partition's part that has these sequence numbers.
	single                   bool
	minSequence, maxSequence uint64
}

// noParts is a partition that no key encodes to.
var noParts = Selection{limited: true, partition: "\xff"}

// covers reports whether all of a partition is selected.
func (s Selection) covers(partition string) bool {
	return !s.limited || !s.single && s.partition == partition
}

func (s Selection) has(p *part) bool {
	return !s.limited || s.partition == string(p.Partition) && (!s.single || p.MinSequence == s.minSequence && p.MaxSequence == s.maxSequence)
}

func onlyPart(meta *partMeta) Selection {
	return Selection{true, string(meta.Partition), true, meta.MinSequence, meta.MaxSequence}
}

// PartitionOf selects the partition whose key has some values, which are constants of the key's types.
func PartitionOf(values []*column.Vector) (Selection, error) {
	columns := make([]expr.Expr, len(values))
	for i, v := range values {
		columns[i] = &expr.Column{Index: i, Of: v.Type}
	}
	key, err := newKey(columns).evaluator().eval(&column.Batch{Cols: values, Len: 1})
	if err != nil {
		return Selection{}, err
	}
	return Selection{limited: true, partition: string(appendPartition(nil, key, 0))}, nil
}

// PartitionByID selects the partition of a table's parts, attached or not, that has an id.
func (s *Snapshot) PartitionByID(table catalog.ID, id string) (Selection, error) {
	view, err := s.storedTable(table)
	if err != nil {
		return Selection{}, err
	}
	for _, partition := range byPartition(view.parts) {
		if key := partition[0].Partition; view.partitionID(key) == id {
			return Selection{limited: true, partition: string(key)}, nil
		}
	}
	for _, d := range s.detached(table) {
		if view.partitionID(d.Partition) == id {
			return Selection{limited: true, partition: string(d.Partition)}, nil
		}
	}
	return noParts, nil
}

// PartByName selects a committed part of a table. If that is in memory it is first
// written out, since memory parts still grow.
func (s *Store) PartByName(ctx context.Context, table catalog.ID, name string) (Selection, error) {
	for flushed := range 2 {
		if state := s.current.Load().tables[table]; state != nil {
			for _, p := range state.parts {
				if p.file != nil && state.partName(&p.partMeta) == name {
					return onlyPart(&p.partMeta), nil
				}
			}
		}
		if flushed == 0 {
			if _, err := s.flush(ctx, table); err != nil {
				return Selection{}, err
			}
		}
	}
	return Selection{}, errNoPart(name).WithHint("It may have been merged. system.parts lists the parts.")
}

// HasRows reports whether any of some parts of a table has a row.
func (s *Snapshot) HasRows(table catalog.ID, which Selection) (bool, error) {
	view, err := s.table(table)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(view.parts, func(p *part) bool {
		return which.has(p) && int64(view.deleted[p].len()) < p.at(s.sequence).Rows
	}), nil
}

func errNoPart(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedObject, "part %q does not exist", name)
}

func (d *definition) partName(meta *partMeta) string {
	return fmt.Sprintf("%s_%d_%d_%d", d.partitionID(meta.Partition), meta.MinSequence, meta.MaxSequence, meta.Level)
}

// partitionValues decodes a partition's key into one row.
func (d *definition) partitionValues(partition []byte) (*column.Batch, error) {
	schema, err := d.schema()
	if err != nil {
		return nil, err
	}
	values := column.NewBatch(schema.partitionKey.types())
	return values, decodePartition(values, partition)
}

// partitionID spells a key of integers and dates as ClickHouse does. Any other is hashed.
func (d *definition) partitionID(partition []byte) string {
	if len(partition) == 0 {
		return "all"
	}
	if values, err := d.partitionValues(partition); err == nil {
		var texts []string
		for _, v := range values.Cols {
			switch {
			case v.IsNull(0) || v.Type.Class() != column.Ints:
			case v.Type.Kind == column.Date:
				texts = append(texts, time.Unix(0, 0).UTC().AddDate(0, 0, int(v.Int(0))).Format("20060102"))
			case v.Type.IsNumber():
				texts = append(texts, string(column.TextEncoder(v.Type, column.TextOptions{ClickHouse: true})(nil, v, 0)))
			default:
				texts = append(texts, strconv.FormatInt(v.Int(0), 10))
			}
		}
		if len(texts) == len(values.Cols) {
			return strings.Join(texts, "-")
		}
	}
	hash := sha256.Sum256(partition)
	return fmt.Sprintf("%x", hash[:16])
}

func decodePartition(dst *column.Batch, partition []byte) error {
	return new(chunkDecoder).appendRows(dst, chunk{rows: 1, data: string(partition)})
}

// partitionLabel prints a partition's key as ClickHouse does, or in hex if the
// key cannot be bound.
func (d *definition) partitionLabel(partition []byte) string {
	if len(partition) == 0 {
		return "tuple()"
	}
	values, err := d.partitionValues(partition)
	if err != nil {
		return fmt.Sprintf("%x", partition)
	}
	texts := make([]string, len(values.Cols))
	for i, v := range values.Cols {
		if v.IsNull(0) {
			texts[i] = "NULL"
			continue
		}
		texts[i] = string(column.TextEncoder(v.Type, column.TextOptions{Zone: time.UTC, ClickHouse: true})(nil, v, 0))
		if len(texts) > 1 && !v.Type.IsNumber() && v.Type.Kind != column.Bool {
			texts[i] = "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(texts[i]) + "'"
		}
	}
	if len(texts) == 1 {
		return texts[0]
	}
	return "(" + strings.Join(texts, ",") + ")"
}
