package table

import (
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/skip"
)

// Indexes implements vexec.IndexedStorage.
func (s *Snapshot) Indexes(table uint64) *skip.Table {
	entry := s.catalog.Table(catalog.ID(table))
	if entry == nil || len(entry.PartitionBy)+len(entry.SkipIndexes)+len(entry.Indexes) == 0 {
		return nil
	}
	def, known := s.store.define(entry), &skip.Table{DecodePartition: decodePartition}
	for _, index := range def.indexes() {
		if bound, ok := index.Definition.(*skip.Index); ok {
			known.Indexes = append(known.Indexes, bound)
		}
	}
	if schema, err := def.schema(); err == nil { // Rows can be read without their keys.
		known.PartitionKey = schema.partitionKey.exprs
	}
	return known
}

func decodePartition(dst *column.Batch, partition []byte) error {
	return new(chunkDecoder).appendRows(dst, chunk{rows: 1, data: string(partition)})
}
