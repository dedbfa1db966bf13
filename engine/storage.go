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

// defineStorage gives a table, which has its columns, an engine and keys. Those
// that it has already stay unless storage replaces them.
func (x *execution) defineStorage(def *catalog.Table, storage sql.Storage) error {
	if err := x.setOptions(def, storage.Settings); err != nil {
		return err
	}
	if err := chooseEngine(def, storage.Engine); err != nil {
		return err
	}
	if !def.Engine.HasKeys() {
		if storage.OrderBy != nil || storage.PartitionBy != nil || storage.PrimaryKey != nil || storage.SampleBy != nil || storage.TTL != nil {
			return errKeyless(def)
		}
		def.OrderBy, def.PartitionBy, def.KeyLength, def.SampleBy, def.TTL = nil, nil, nil, "", nil
	}
	if err := x.defineKeys(def, storage); err != nil {
		return err
	}
	if storage.SampleBy != nil {
		if err := x.defineSampling(def, storage.SampleBy); err != nil {
			return err
		}
	}
	if err := x.defineEngineArgs(def, storage.Engine); err != nil || storage.TTL == nil {
		return err
	}
	return x.defineTTL(def, storage.TTL)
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
	if storage.OrderBy != nil || storage.PrimaryKey != nil {
		if def.KeyLength, def.SampleBy = nil, ""; storage.PrimaryKey != nil && storage.Engine != nil {
			def.KeyLength = new(len(primary))
		}
	}
	if storage.PartitionBy != nil {
		def.PartitionBy, err = x.keyTexts(def, storage.PartitionBy)
	}
	return err
}

// defineSampling sets SAMPLE BY or, if key is nil, removes it.
func (x *execution) defineSampling(def *catalog.Table, key []sql.Expr) error {
	if def.SampleBy = ""; key == nil {
		return nil
	}
	texts, err := x.keyTexts(def, key)
	if err != nil {
		return err
	}
	if len(texts) != 1 || !slices.Contains(def.IndexedKey(), texts[0]) {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "SAMPLE BY must be one of the expressions of the primary key")
	}
	def.SampleBy = texts[0]
	return x.checkSampling(def)
}

func (x *execution) checkSampling(def *catalog.Table) error {
	if def.SampleBy == "" {
		return nil
	}
	orderBy, _, err := mv.Keys(def)
	if err == nil && !orderBy[slices.Index(def.OrderBy, def.SampleBy)].Type().IsUnsigned() {
		return sqlerr.New(sqlerr.DatatypeMismatch, "SAMPLE BY must be an unsigned integer").WithHint("Use a hash, such as intHash32(%s).", def.SampleBy)
	}
	return err
}

// modifyKey changes SAMPLE BY or ORDER BY. The order keeps the primary key, and gains
// only columns that were not in before, so rows that were in order and apart stay so.
func (x *execution) modifyKey(def, before *catalog.Table, action *sql.ModifyKey) error {
	if !def.Engine.HasKeys() {
		return errKeyless(def)
	}
	if action.Sample {
		if err := x.defineSampling(def, action.Key); err != nil {
			return at(action, err)
		}
		return x.apply(draft{table: def}.change())
	}
	order, err := x.keyTexts(def, action.Key)
	if err != nil || slices.Equal(order, def.OrderBy) {
		return err
	}
	primary := def.IndexedKey()
	if len(order) < len(primary) || !slices.Equal(primary, order[:len(primary)]) {
		return at(action, sqlerr.New(sqlerr.InvalidTableDefinition, "the primary key (%s) must be a prefix of ORDER BY", strings.Join(primary, ", ")))
	}
	for i, key := range order {
		for _, c := range def.Columns {
			if !slices.Contains(def.OrderBy, key) && catalog.Mentions(key, c.Name) && (catalog.PositionOf(before.Columns, c.ID) >= 0 || c.Default != "") {
				return at(action.Key[i], sqlerr.New(sqlerr.InvalidTableDefinition, "column %q cannot be added to the sorting key", c.Name).
					WithHint("Only a column with no default that the same ALTER adds can be. To sort the table anew, "+
						"use CREATE OR REPLACE TABLE %[1]s ENGINE = %[2]s ORDER BY ... AS SELECT * FROM %[1]s.", sql.QuoteName(def.Name), def.EngineName()))
			}
		}
	}
	// Unless the transaction has written some, all rows agree in the new expressions.
	kept := slices.DeleteFunc(slices.Clone(order), func(key string) bool { return !slices.Contains(def.OrderBy, key) })
	sorted := slices.Equal(kept, def.OrderBy) && !x.txn.HasWritten(def.ID)
	if def.OrderBy, def.KeyLength = order, new(len(primary)); sorted {
		return x.apply(draft{table: def}.change())
	}
	return x.rewrite(def, nil)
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
		text, reads := catalog.Spell(e, def.Name, def.Columns)
		for _, id := range reads {
			if c := &def.Columns[catalog.PositionOf(def.Columns, id)]; !c.Stored() {
				return nil, at(e, errKeyNotStored(c))
			}
		}
		texts = append(texts, text)
	}
	return texts, nil
}

func errKeyNotStored(c *catalog.Column) error {
	return sqlerr.New(sqlerr.InvalidTableDefinition, "%s column %q is not stored, so neither a key nor the engine can use it", c.Computed, c.Name)
}

func columnOf(def *catalog.Table, e sql.Expr) (int, error) {
	ref, ok := e.(*sql.ColumnRef)
	if !ok || ref.Table != "" {
		return 0, at(e, sqlerr.New(sqlerr.InvalidTableDefinition, "expected the name of a column"))
	}
	position, err := def.Position(ref.Name)
	return position, at(e, err)
}
