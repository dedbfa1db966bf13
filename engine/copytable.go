package engine

import (
	"cmp"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// findModel returns a relation to copy, as a table.
func (x *execution) findModel(name sql.TableName) (*catalog.Table, error) {
	cat := x.definitions()
	found, err := x.resolverOf(cat).Resolve(name.Schema, name.Name)
	if err == nil {
		err = x.checkReadable(found)
	}
	if err != nil {
		return nil, at(name, err)
	}
	if stored := cat.Storage(found.ID); stored != nil && found.Index == nil {
		return stored, nil
	}
	relation, err := x.unreadRelations().At(found)
	if err != nil {
		return nil, at(name, err)
	}
	model := &catalog.Table{Columns: cat.Columns(found.ID), Settings: x.definitionSettings()}
	if found.ID == 0 {
		model.Columns, err = resultColumns(relation.Fields, true)
	}
	return model, err
}

// copyColumns returns what LIKE takes of a model's columns.
func (x *execution) copyColumns(def, model *catalog.Table, like sql.LikeClause) []catalog.Column {
	columns := slices.Clone(model.Columns)
	for i := range columns {
		c := &columns[i]
		c.Added, c.Deferred, c.Settings = nil, false, settingsIn(def, model.DefaultSettings(c))
		if c.TTL, c.TTLSettings = "", (catalog.Settings{}); !like.Defaults && c.Computed == "" {
			c.Default = ""
		}
		if !like.Comments {
			c.Comment = ""
		}
		switch identity := c.Identity; {
		case identity == nil:
		case identity.Serial && like.Defaults: // in PostgreSQL a default, so both tables draw from one sequence
		case !identity.Serial && like.Identity:
			own := *identity
			own.Sequence, own.Name, own.Restart = x.engine.store.NewID(), sequenceName(def, c), nil
			c.Identity = &own
		default:
			c.Identity = nil
		}
	}
	return columns
}

// settingsIn returns settings as a column of a table keeps them.
func settingsIn(def *catalog.Table, settings catalog.Settings) catalog.Settings {
	if settings == def.Settings {
		return catalog.Settings{}
	}
	return settings
}

// copyConstraints gives a table, which has a model's columns, what LIKE takes of its checks and indexes.
func (x *execution) copyConstraints(def, model *catalog.Table, like sql.LikeClause) error {
	own := func(ids ...uint32) (copies []uint32) {
		for _, id := range ids {
			position, _ := def.Position(model.Columns[catalog.PositionOf(model.Columns, id)].Name)
			copies = append(copies, def.Columns[position].ID)
		}
		return copies
	}
	model = model.Clone()
	if !like.Constraints {
		model.Checks = nil
	}
	if !like.Indexes {
		model.Indexes = nil
	}
	for _, check := range model.Checks {
		if check.Columns = own(check.Columns...); !like.Comments {
			check.Comment = ""
		}
		if err := x.keepCheck(def, check); err != nil {
			return err
		}
	}
	for _, index := range model.Indexes {
		if index.Name, index.Include = "", own(index.Include...); !like.Comments {
			index.Comment, index.ConstraintComment = "", ""
		}
		for i, key := range index.Keys {
			if key.Column != 0 {
				index.Keys[i].Column = own(key.Column)[0]
			}
		}
		if index.Constraint != 0 {
			if def.PrimaryKey() != nil {
				return errSecondPrimaryKey(def)
			}
			index.Constraint = x.engine.store.NewID()
		}
		if err := x.keepIndex(draft{table: def}, index); err != nil {
			return err
		}
	}
	return nil
}

// defineAs makes a table the same as another, as ClickHouse's CREATE TABLE ... AS name does.
func (x *execution) defineAs(def, model *catalog.Table, storage sql.Storage) error {
	// A table's keys have one dialect and zone, and what is copied must mean what it meant.
	if def.Settings != model.Settings {
		for _, key := range slices.Concat(storage.OrderBy, storage.PartitionBy, storage.PrimaryKey) {
			if _, plain := key.(*sql.ColumnRef); !plain {
				return at(key, sqlerr.Unsupported("a new key expression for a copy of a table of another dialect or time zone").
					WithHint("SET dialect = '%s' and SET TIME ZONE '%s' first, or list the columns.", model.Settings.Dialect, model.Settings.TimeZone))
			}
		}
		def.Settings = model.Settings
	}
	like := sql.LikeClause{Comments: true, Constraints: true, Defaults: true, Identity: true, Indexes: !hasStorage(storage)}
	// The columns keep their IDs, by which the rest of the definition names them.
	copied := model.Clone()
	def.Columns, def.LastColumnID = x.copyColumns(def, model, like), model.LastColumnID
	def.Engine, def.SumsListed, def.Version, def.Sign, def.IsDeleted = model.Engine, model.SumsListed, model.Version, model.Sign, model.IsDeleted
	def.OrderBy, def.PartitionBy, def.KeyLength, def.SampleBy = copied.OrderBy, copied.PartitionBy, model.KeyLength, model.SampleBy
	def.Comment = cmp.Or(def.Comment, model.Comment)
	if storage.Engine == nil {
		def.TTL, def.Options, def.Replication, def.Distribution = copied.TTL, copied.Options, copied.Replication, copied.Distribution
	}
	if err := chooseEngine(def, storage.Engine); err != nil {
		return err
	}
	if def.Engine.HasKeys() {
		x.copyDerived(def, copied)
	}
	if err := x.copyConstraints(def, model, like); err != nil {
		return err
	}
	return x.defineStorage(def, storage)
}

// copyDerived gives a table the column TTLs, skip indexes and projections of a model whose columns it has.
func (x *execution) copyDerived(def, model *catalog.Table) {
	for i, c := range model.Columns {
		def.Columns[i].TTL, def.Columns[i].TTLSettings = c.TTL, settingsIn(def, cmp.Or(c.TTLSettings, model.Settings))
	}
	for _, index := range model.SkipIndexes {
		index.ID = x.engine.store.NewID()
		def.SkipIndexes = append(def.SkipIndexes, index)
	}
	for _, summary := range model.Summaries {
		if summary.View == 0 {
			summary.ID = x.engine.store.NewID()
			def.Summaries = append(def.Summaries, summary)
		}
	}
}

// createCopy runs CREATE TABLE ... AS name, and CLONE AS.
func (x *execution) createCopy(def *catalog.Table, st *sql.CreateTable) error {
	model, err := x.findModel(*st.Like)
	if err == nil {
		err = x.defineAs(def, model, st.Storage)
	}
	switch {
	case err != nil:
		return err
	case !st.Clone:
		return x.apply(draft{table: def}.change())
	case def.Distribution != nil:
		return at(st.Like, sqlerr.Unsupported("CLONE for a Distributed table").WithHint("It has no rows of its own. Leave out CLONE, and use INSERT ... SELECT."))
	case model.ID == 0:
		return at(st.Like, sqlerr.New(sqlerr.WrongObjectType, "%q is not a table", st.Like.Name))
	}
	if hasStorage(st.Storage) || !def.Engine.HasKeys() { // its parts may not suit
		return x.copyRows(model, def, nil, func() error { return x.record(draft{table: def}.change()) })
	}
	if err := x.apply(draft{table: def}.change()); err != nil {
		return err
	}
	return x.txn.CopyParts(x.ctx, model.ID, def.ID, table.Selection{})
}
