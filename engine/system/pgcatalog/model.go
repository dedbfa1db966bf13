package pgcatalog

import (
	"cmp"
	"hash/fnv"
	"slices"
	"strconv"
	"sync"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
)

type oid = uint32

// PostgreSQL's own OIDs.
const (
	ownerOID             oid = 10
	databaseOID          oid = 5
	postgresSchemaOID    oid = 11
	defaultSchemaOID     oid = 2200
	informationSchemaOID oid = 13207
	defaultTablespaceOID oid = 1663
	globalTablespaceOID  oid = 1664
	defaultCollationOID  oid = 100
	cCollationOID        oid = 950

	pgTypeOID       oid = 1247
	pgClassOID      oid = 1259
	pgAttrdefOID    oid = 2604
	pgConstraintOID oid = 2606
	pgNamespaceOID  oid = 2615
	pgRewriteOID    oid = 2618
)

// An object with no ID of its own takes its OID from one of these ranges, by its
// relation's OID or by a hash. All fit the signed integers that some clients use.
const (
	hashedRange     oid = 1 << 28
	firstFunction   oid = 1 << 28
	firstRule       oid = 2 << 28
	firstRowType    oid = 4 << 28
	firstDefault    oid = 6 << 28
	firstDefaultACL oid = 7 << 28
)

// hashedOID returns the OID that key has in a range, or the next that is not taken.
func hashedOID(first oid, key string, taken map[oid]bool) oid {
	h := fnv.New32a()
	h.Write([]byte(key))
	n := h.Sum32()
	for taken[first+n%hashedRange] {
		n++
	}
	taken[first+n%hashedRange] = true
	return first + n%hashedRange
}

// firstID is that of the schema that a new database starts with.
const firstID catalog.ID = 2

type qualifiedName struct{ schema, name string }

// model is one snapshot of the definitions, arranged as PostgreSQL has them.
type model struct {
	catalog *catalog.Snapshot
	// These three are in order of OID.
	namespaces  []*namespace
	relations   []*relation
	constraints []*constraint

	namespaceNamed map[string]*namespace
	relationNamed  map[qualifiedName]*relation
	attributes     func() []*attribute
	// contents maps a *virtual to its *contents.
	contents sync.Map
}

type namespace struct {
	oid           oid
	name, comment string
	// id is 0 for a virtual schema.
	id catalog.ID
}

// The values of relkind.
const (
	kindTable            = "r"
	kindIndex            = "i"
	kindSequence         = "S"
	kindView             = "v"
	kindMaterializedView = "m"
)

// relation is a row of pg_class.
type relation struct {
	oid, rowType oid
	// id is that of a stored table or view.
	id                  catalog.ID
	schema              *namespace
	name, kind, comment string

	// table is a table's definition, or that of a trigger view's own target.
	table   *catalog.Table
	view    *catalog.View
	virtual *virtual
	index   *catalog.Index
	// counted is the column that a sequence fills.
	counted *catalog.Column
	// parent is the relation of an index or sequence.
	parent  *relation
	columns []catalog.Column
	indexed bool

	once       sync.Once
	attributes []*attribute
}

// constraint is a primary key or a check.
type constraint struct {
	oid           oid
	name, comment string
	of            *relation
	index         *relation
	check         *catalog.Check
	columns       []uint32
}

func newModel(cat *catalog.Snapshot) *model {
	m := &model{catalog: cat, namespaceNamed: map[string]*namespace{}, relationNamed: map[qualifiedName]*relation{}}
	m.namespaces = []*namespace{
		{postgresSchemaOID, catalog.PostgresSchema, "system catalog schema", 0},
		{informationSchemaOID, catalog.InformationSchema, "", 0},
	}
	for _, s := range cat.Schemas() {
		m.namespaces = append(m.namespaces, &namespace{either(s.ID == firstID, defaultSchemaOID, s.ID.OID()), s.Name, s.Comment, s.ID})
	}
	for _, n := range m.namespaces {
		m.namespaceNamed[n.name] = n
	}
	for _, v := range virtualList {
		m.add(&relation{oid: v.oid, rowType: v.rowType, schema: m.namespaceNamed[v.schema], name: v.name, kind: either(v.view, kindView, kindTable), virtual: v})
	}
	for _, t := range cat.Tables() {
		if t.Owner == 0 {
			m.addStored(t.ID, &relation{name: t.Name, kind: kindTable, comment: t.Comment, table: t, columns: t.Columns})
		}
	}
	for _, v := range cat.Views() {
		c := &relation{name: v.Name, kind: either(v.Kind == catalog.Plain, kindView, kindMaterializedView), comment: v.Comment, view: v, columns: v.Outputs}
		if target := cat.Storage(v.ID); target != nil {
			c.columns = mapped(cat.Positions(v.ID), func(position int) catalog.Column { return target.Columns[position] })
			if target.Owner == v.ID {
				c.table = target
			}
		}
		m.addStored(v.ID, c)
	}
	slices.SortFunc(m.namespaces, func(a, b *namespace) int { return cmp.Compare(a.oid, b.oid) })
	slices.SortFunc(m.relations, func(a, b *relation) int { return cmp.Compare(a.oid, b.oid) })
	slices.SortFunc(m.constraints, func(a, b *constraint) int { return cmp.Compare(a.oid, b.oid) })
	m.attributes = sync.OnceValue(func() (all []*attribute) {
		for _, c := range m.relations {
			all = append(all, c.listAttributes()...)
		}
		return all
	})
	return m
}

func (m *model) add(c *relation) *relation {
	m.relations = append(m.relations, c)
	m.relationNamed[qualifiedName{c.schema.name, c.name}] = c
	return c
}

// addStored adds a table or view, with its indexes, constraints and sequences.
func (m *model) addStored(id catalog.ID, c *relation) {
	indexes := m.catalog.Indexes(id)
	c.id = id
	c.oid, c.rowType, c.schema, c.indexed = id.OID(), firstRowType+id.OID(), m.namespaceNamed[m.catalog.SchemaOf(id)], len(indexes) > 0
	m.add(c)
	for i := range indexes {
		x := &indexes[i]
		index := m.add(&relation{oid: x.ID.OID(), schema: c.schema, name: x.Name, kind: kindIndex, comment: x.Comment, index: x, parent: c})
		if x.Constraint != 0 {
			m.constraints = append(m.constraints, &constraint{oid: x.Constraint.OID(), name: x.Name, comment: x.ConstraintComment, of: c, index: index, columns: keyColumns(x)})
		}
	}
	if c.table == nil {
		return
	}
	for i := range c.table.Checks {
		k := &c.table.Checks[i]
		m.constraints = append(m.constraints, &constraint{oid: k.ID.OID(), name: k.Name, comment: k.Comment, of: c, check: k, columns: k.Columns})
	}
	for i := range c.columns {
		if s := c.columns[i].Identity; s != nil {
			m.add(&relation{oid: s.Sequence.OID(), schema: c.schema, name: s.Name, kind: kindSequence, counted: &c.columns[i], parent: c})
		}
	}
}

// keyColumns returns the numbers of an index's keys, with 0 for an expression.
func keyColumns(x *catalog.Index) []uint32 {
	return mapped(x.Keys, func(k catalog.IndexKey) uint32 { return k.Column })
}

// search finds the member of a list that is in order of OID, or returns nil.
func search[T any](list []*T, id oid, oidOf func(*T) oid) *T {
	if i, ok := slices.BinarySearchFunc(list, id, func(x *T, id oid) int { return cmp.Compare(oidOf(x), id) }); ok {
		return list[i]
	}
	return nil
}

func (m *model) relation(id oid) *relation {
	return search(m.relations, id, func(c *relation) oid { return c.oid })
}

func (m *model) constraint(id oid) *constraint {
	return search(m.constraints, id, func(k *constraint) oid { return k.oid })
}

func (m *model) namespace(id oid) *namespace {
	return search(m.namespaces, id, func(n *namespace) oid { return n.oid })
}

// ofRowType returns the relation whose rows have a type, or nil.
func (m *model) ofRowType(id oid) *relation {
	for _, v := range virtualList {
		if v.rowType == id {
			return m.relation(v.oid)
		}
	}
	if c := m.relation(id - firstRowType); c != nil && c.rowType == id {
		return c
	}
	return nil
}

// ofKind returns a list of the relations of some kinds.
func ofKind(kinds ...string) func(*model) []*relation {
	return func(m *model) []*relation {
		return filter(m.relations, func(c *relation) bool { return slices.Contains(kinds, c.kind) })
	}
}

func (c *relation) ruleOID() oid { return firstRule + c.oid }

// attribute is a row of pg_attribute.
type attribute struct {
	of       *relation
	name     string
	number   int
	pg       *column.PGType
	modifier int32
	notNull  bool
	// definition is empty for a column of an index or a virtual table.
	definition *catalog.Column
}

func (c *relation) listAttributes() []*attribute {
	c.once.Do(func() {
		add := func(name string, number int, t *column.Type, definition *catalog.Column) *attribute {
			a := &attribute{of: c, name: name, number: number, pg: t.PG(), definition: definition}
			_, _, a.modifier = t.OID()
			c.attributes = append(c.attributes, a)
			return a
		}
		for i := range c.columns {
			col := &c.columns[i]
			add(col.Name, int(col.ID), col.Type, col).notNull = c.table != nil && !col.Type.Nullable
		}
		if c.virtual != nil {
			for i, field := range c.virtual.fields {
				a := add(field.Name, i+1, field.Type, new(catalog.Column))
				a.pg, a.notNull = c.virtual.declared[i], !field.Type.Nullable
			}
		}
		if c.index != nil {
			for i, field := range c.indexFields() {
				add(field.Name, i+1, field.Type, new(catalog.Column))
			}
		}
	})
	return c.attributes
}

// attribute returns the column with a number, or nil.
func (c *relation) attribute(number int) *attribute {
	all := c.listAttributes()
	if i := slices.IndexFunc(all, func(a *attribute) bool { return a.number == number }); i >= 0 {
		return all[i]
	}
	return nil
}

func (a *attribute) hasDefault() bool {
	d := a.definition
	return a.of.table != nil && (d.Default != "" || d.Identity != nil && d.Identity.Serial)
}

// identity returns the sequence of a column that is GENERATED AS IDENTITY, or nil.
func (a *attribute) identity() *catalog.Identity {
	if s := a.definition.Identity; s != nil && !s.Serial && a.of.table != nil {
		return s
	}
	return nil
}

// columnDefault is a row of pg_attrdef.
type columnDefault struct {
	oid oid
	*attribute
}

func (m *model) defaults() []columnDefault {
	taken := map[oid]bool{}
	return mapped(filter(m.attributes(), (*attribute).hasDefault), func(a *attribute) columnDefault {
		return columnDefault{hashedOID(firstDefault, strconv.Itoa(int(a.of.oid)<<16+a.number), taken), a}
	})
}
