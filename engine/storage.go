package engine

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn"
)

var engines = []catalog.Engine{catalog.MergeTree, catalog.SummingMergeTree, catalog.AggregatingMergeTree, catalog.Null}

// inertTableSettings tune ClickHouse's storage and cannot change an answer.
var inertTableSettings = []string{
	"allow_nullable_key", "fsync_after_insert", "fsync_part_directory", "index_granularity", "index_granularity_bytes",
	"max_bytes_to_merge_at_max_space_in_pool", "max_compress_block_size", "max_parts_in_total", "merge_max_block_size",
	"min_bytes_for_wide_part", "min_compress_block_size", "min_rows_for_wide_part", "old_parts_lifetime",
	"parts_to_delay_insert", "parts_to_throw_insert", "ratio_of_defaults_for_sparse_serialization",
}

// defineStorage gives a table, which has its columns, an engine and keys. Those
// that it has already stay unless storage replaces them.
func (x *execution) defineStorage(def *catalog.Table, storage sql.Storage) (err error) {
	for _, setting := range storage.Settings {
		if !slices.Contains(inertTableSettings, setting.Name) {
			return at(setting, sqlerr.Unsupported("the table setting %q", setting.Name).Suggest(setting.Name, inertTableSettings))
		}
	}
	if call := storage.Engine; call != nil {
		i := slices.IndexFunc(engines, func(e catalog.Engine) bool { return strings.EqualFold(string(e), call.Name) })
		if i < 0 {
			return at(call, sqlerr.Unsupported("the engine %s", call.Name).
				WithHint("The engines are MergeTree, SummingMergeTree, AggregatingMergeTree and Null."))
		}
		def.Engine, def.SumsListed = engines[i], len(call.Args) > 0
	} else if def.Engine == "" {
		def.Engine = catalog.MergeTree
	}
	if def.Engine == catalog.Null {
		if storage.OrderBy != nil || storage.PartitionBy != nil || storage.PrimaryKey != nil {
			return sqlerr.New(sqlerr.InvalidTableDefinition, "a Null table stores no rows, so it cannot have keys")
		}
		def.OrderBy, def.PartitionBy = nil, nil
	}
	if err := x.defineKeys(def, storage); err != nil {
		return err
	}
	if storage.Engine == nil || len(storage.Engine.Args) == 0 {
		return nil
	}
	if def.Engine != catalog.SummingMergeTree || len(storage.Engine.Args) > 1 {
		return at(storage.Engine, sqlerr.New(sqlerr.InvalidTableDefinition, "the engine %s does not take these arguments", def.Engine))
	}
	return defineSums(def, storage.Engine.Args[0])
}

func (x *execution) defineKeys(def *catalog.Table, storage sql.Storage) error {
	isExpression := func(e sql.Expr) bool { _, plain := e.(*sql.ColumnRef); return !plain }
	if storage.Engine == nil && len(storage.PrimaryKey) > 0 && !slices.ContainsFunc(storage.PrimaryKey, isExpression) {
		if err := x.definePrimaryKey(def, storage.PrimaryKeyName, storage.PrimaryKey); err != nil {
			return err
		}
	}
	primary, err := x.keyTexts(def, storage.PrimaryKey)
	if err != nil {
		return err
	}
	if storage.OrderBy != nil {
		if def.OrderBy, err = x.keyTexts(def, storage.OrderBy); err != nil {
			return err
		}
		if len(primary) > len(def.OrderBy) || !slices.Equal(primary, def.OrderBy[:len(primary)]) {
			return at(storage.PrimaryKey[0], sqlerr.New(sqlerr.InvalidTableDefinition, "the PRIMARY KEY must be a prefix of ORDER BY"))
		}
	} else if storage.PrimaryKey != nil {
		def.OrderBy = primary
	}
	if storage.PartitionBy != nil {
		def.PartitionBy, err = x.keyTexts(def, storage.PartitionBy)
	}
	return err
}

// keyTexts checks the expressions of a key and returns them as the catalog keeps them.
func (x *execution) keyTexts(def *catalog.Table, key []sql.Expr) ([]string, error) {
	var texts []string
	fields := def.Fields()
	for _, e := range key {
		bound, err := x.bindDefinition(e, "a key", fields, nil)
		switch {
		case err != nil:
			return nil, err
		case bound.Stability != fn.Immutable:
			return nil, at(e, sqlerr.New(sqlerr.InvalidObjectDefinition, "a key must depend on its row alone").
				WithHint("Store the value in a column with a DEFAULT, and use that column."))
		case bound.Expr.Type().Kind == column.State:
			return nil, at(e, sqlerr.New(sqlerr.InvalidObjectDefinition, "an aggregate state cannot be part of a key"))
		}
		text, _ := catalog.Spell(e, def.Name, def.Columns)
		texts = append(texts, text)
	}
	return texts, nil
}

func columnOf(def *catalog.Table, e sql.Expr) (int, error) {
	ref, ok := e.(*sql.ColumnRef)
	if !ok || ref.Table != "" {
		return 0, at(e, sqlerr.New(sqlerr.InvalidTableDefinition, "expected the name of a column"))
	}
	position, err := def.Position(ref.Name)
	return position, at(e, err)
}

// defineSums turns SummingMergeTree's list of columns into rules. A number that
// is not listed then keeps rows apart, like any other column that is not summed.
func defineSums(def *catalog.Table, list sql.Expr) error {
	names := []sql.Expr{list}
	if row, ok := list.(*sql.Row); ok {
		names = row.Items
	}
	keyed, err := mv.KeyColumns(def)
	if err != nil {
		return err
	}
	for _, name := range names {
		position, err := columnOf(def, name)
		if err != nil {
			return err
		}
		c := &def.Columns[position]
		if keyed[position] || !c.Type.IsNumber() || c.Rule == catalog.RuleMin || c.Rule == catalog.RuleMax {
			return at(name, sqlerr.New(sqlerr.InvalidTableDefinition, "column %q cannot be summed", c.Name).
				WithHint("Only a number that is in no key, and merges by no other function, can be."))
		}
		c.Rule = catalog.RuleSum
	}
	for i := range def.Columns {
		if c := &def.Columns[i]; c.Rule == catalog.NoRule && c.Type.IsNumber() && !keyed[i] {
			c.Rule = catalog.RuleKey
		}
	}
	return nil
}
