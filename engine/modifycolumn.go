package engine

import (
	"cmp"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// modifyColumn runs ClickHouse's MODIFY COLUMN. It rewrites the table only if stored values must change.
func (x *execution) modifyColumn(d draft, action *sql.ModifyColumn) error {
	def, declared := d.table, action.Column
	position, ok, err := x.findColumn(d, sql.Name{Pos: declared.Pos, Name: declared.Name}, action.IfExists)
	if !ok {
		return err
	}
	c, err := placeColumn(def, position, action.Placement)
	if err != nil {
		return err
	}
	old := *c
	if action.Remove != "" {
		err = removeProperty(c, action.Remove)
	} else {
		err = x.redeclare(def, c, declared)
	}
	if err == nil {
		err = x.checkModified(def, &old, c)
	}
	if err != nil {
		return at(action, err)
	}
	// Views read a stored column by its type, and an ALIAS by its expression.
	if old.Type.Same(c.Type) && old.Type.Nullable == c.Type.Nullable && old.Computed == c.Computed && (c.Stored() || old.Default == c.Default) {
		return x.convert(def, &old, c, declared)
	}
	def.Summaries = slices.DeleteFunc(def.Summaries, func(s catalog.Summary) bool { return s.View != 0 })
	if err := x.convert(def, &old, c, declared); err != nil {
		return err
	}
	return x.replanDependents(cmp.Or(def.Owner, def.ID))
}

// redeclare changes the properties of a column that a declaration states.
func (x *execution) redeclare(def *catalog.Table, c *catalog.Column, declared sql.ColumnDef) (err error) {
	if declared.Type != nil {
		if err := x.retype(def, c, declared); err != nil {
			return err
		}
	} else if declared.Null != sql.NullUnstated {
		c.Type = c.Type.WithNullable(declared.Null == sql.Nullable)
	}
	if declared.Default != nil || declared.Computed != "" {
		if c.Identity != nil {
			return errIsIdentity(def, c)
		}
		setComputed(c, catalog.Computed(declared.Computed))
		if err := x.declareDefault(def, c, declared.Default); err != nil {
			return err
		}
	}
	if declared.Codecs != nil {
		if c.Codec, err = declareCodec(declared.Codecs); err != nil {
			return err
		}
	}
	if declared.Comment != nil {
		c.Comment = declared.Comment.Text
	}
	if declared.TTL != nil {
		return x.defineColumnTTL(def, c, declared.TTL)
	}
	return nil
}

func removeProperty(c *catalog.Column, property string) error {
	var had bool
	switch property {
	case "CODEC":
		had, c.Codec = c.Codec != catalog.Codec{}, catalog.Codec{}
	case "COMMENT":
		had, c.Comment = c.Comment != "", ""
	case "TTL":
		had, c.TTL, c.TTLSettings = c.TTL != "", "", catalog.Settings{}
	default:
		had = property == string(c.Computed) || property == "DEFAULT" && c.Computed == "" && c.Default != ""
		c.Default, c.Settings = "", catalog.Settings{}
		setComputed(c, "")
	}
	if !had {
		return sqlerr.New(sqlerr.UndefinedObject, "column %q has no %s to remove", c.Name, property)
	}
	return nil
}

// checkModified makes sure that what depends on a column can take what it has become.
func (x *execution) checkModified(def *catalog.Table, old, c *catalog.Column) error {
	key := def.PrimaryKey()
	switch {
	case !c.Stored() && def.InKey(c):
		return errKeyNotStored(c)
	case c.Type.Nullable && key != nil && key.Reads(c):
		return sqlerr.New(sqlerr.InvalidTableDefinition, "column %q is in a primary key", c.Name)
	}
	// Indexes, projections and TTLs have stored what the old expression gave.
	if (!c.Stored() || !old.Stored()) && (c.Default != old.Default || c.Computed != old.Computed) {
		if user := derivedFrom(def, c); user != "" {
			return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot change the expression of column %s because %s depends on it", c.Name, user)
		}
	}
	// A view would still plan with text for a number, and fail each insert.
	if cat := x.definitions(); old.Type.Kind != c.Type.Kind && old.Type.IsNumber() != c.Type.IsNumber() || !old.Type.IsText() && c.Type.IsText() {
		for _, id := range usersOf(cat, def.ID, c.ID) {
			if cat.Storage(id) != nil {
				return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot alter type of a column used by %s", describeObject(x.resolverOf(cat), id))
			}
		}
	}
	return cmp.Or(checkEngineColumn(def, c), x.checkFilling(def))
}

// derivedFrom names an index, projection or TTL that reads a column, perhaps through ALIAS columns, or returns "".
func derivedFrom(def *catalog.Table, c *catalog.Column) string {
	derived := def.Clone()
	derived.Checks = nil
	for i := range derived.Columns {
		derived.Columns[i].Default = ""
	}
	for _, position := range readersOf(def, []int{catalog.PositionOf(def.Columns, c.ID)}, catalog.Alias) {
		if user := derived.Needs(&def.Columns[position]); user != "" {
			return user
		}
	}
	return ""
}

// readersOf adds to the positions of some columns those of the given kinds whose expressions read them, directly or not.
func readersOf(def *catalog.Table, positions []int, kinds ...catalog.Computed) []int {
	for i := 0; i < len(positions); i++ {
		for position, c := range def.Columns {
			if slices.Contains(kinds, c.Computed) && !slices.Contains(positions, position) && catalog.Mentions(c.Default, def.Columns[positions[i]].Name) {
				positions = append(positions, position)
			}
		}
	}
	return positions
}

// convert gives the transaction a table's new definition, and a modified column the values that go with it.
func (x *execution) convert(def *catalog.Table, old, c *catalog.Column, declared sql.ColumnDef) error {
	tightened := old.Type.Nullable && !c.Type.Nullable && old.Stored()
	fillsNulls := tightened && declared.Default != nil
	if tightened && !fillsNulls {
		if err := x.refuseNulls(def, c.Name); err != nil {
			return err
		}
	}
	if catalog.Holds(c.Type, old.Type) && c.Stored() == old.Stored() && !fillsNulls && !unsettlesDeferred(x.definitions().Table(def.ID), def) {
		if old.TTL != "" || c.TTL != "" {
			return x.applyTTL(draft{table: def})
		}
		return x.apply(draft{table: def}.change())
	}
	ref := &sql.ColumnRef{Name: c.Name}
	cast := func(e sql.Expr) sql.Expr {
		if declared.Type == nil || c.Postgres || c.Simple {
			return e
		}
		return &sql.Cast{Pos: declared.Pos, Expr: e, Type: declared.Type}
	}
	value := cast(ref)
	if relabels(old.Type, c.Type) {
		value = cast(&sql.Cast{Expr: ref, Type: &sql.TypeName{Name: "smallint"}})
	}
	if fillsNulls {
		value = &sql.Case{Whens: []sql.When{{Cond: isNull(ref), Result: cast(declared.Default)}}, Else: value}
	} else if !c.Postgres {
		// The statement is ClickHouse's alone, and so is its cast.
		defer func(was bool) { x.env.ClickHouse = was }(x.env.ClickHouse)
		x.env.ClickHouse = true
	}
	c.Added = nil
	return x.rewrite(def, map[uint32]sql.Expr{c.ID: value})
}

// relabels reports whether an enum loses a label and moves none, so that its values are converted by number.
func relabels(from, to *column.Type) (loses bool) {
	if from.Kind != column.Enum || to.Kind != column.Enum {
		return false
	}
	for _, old := range from.Labels {
		i := slices.IndexFunc(to.Labels, func(label column.EnumLabel) bool { return label.Name == old.Name })
		if i >= 0 && to.Labels[i] != old {
			return false
		}
		loses = loses || i < 0
	}
	return loses
}
