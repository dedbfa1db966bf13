package engine

import (
	"cmp"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// defineDistribution reads the arguments of the engine Distributed for a table that has its columns.
func (x *execution) defineDistribution(def *catalog.Table, call *sql.Call) error {
	if catalog.IsTemporary(def.Schema) {
		return at(call, sqlerr.New(sqlerr.InvalidTableDefinition, "a temporary table cannot be distributed"))
	}
	d, err := x.distributionOf(call)
	if err != nil {
		return err
	}
	if def.Distribution = d; d.Schema == def.Schema && d.Table == def.Name {
		return at(call, sqlerr.New(sqlerr.InvalidTableDefinition, "the Distributed table %q cannot stand for itself", def.Name))
	}
	if len(call.Args) < 4 {
		return nil
	}
	key := call.Args[3]
	bound, err := x.bindDefinition(key, "a sharding key", def.Fields(), nil)
	if err != nil {
		return err
	}
	if t := bound.Expr.Type(); !t.IsInteger() {
		return at(key, sqlerr.New(sqlerr.DatatypeMismatch, "a sharding key must be an integer, not %s", t).WithHint("Use a hash, such as cityHash64(%s).", sql.Format(key)))
	}
	var reads []uint32
	d.Key, reads = catalog.Spell(key, def.Name, def.Columns)
	for _, id := range reads {
		if c := &def.Columns[catalog.PositionOf(def.Columns, id)]; !c.Stored() {
			return at(key, errKeyNotStored(c))
		}
	}
	return nil
}

// distributionOf reads all but the sharding key. The table need not exist yet.
func (x *execution) distributionOf(call *sql.Call) (*catalog.Distribution, error) {
	if len(call.Args) < 3 || len(call.Args) > 5 { // the fifth says where ClickHouse queues inserts
		return nil, at(call, sqlerr.New(sqlerr.InvalidTableDefinition, "the engine Distributed does not take these arguments").
			WithHint("Write Distributed(cluster, database, table [, sharding_key [, policy_name]])."))
	}
	var words [3]string
	for i := range words {
		var ok bool
		if words[i], ok = nameIn(call.Args[i]); !ok {
			return nil, at(call.Args[i], sqlerr.New(sqlerr.InvalidTableDefinition, "expected a name or a string"))
		}
	}
	if err := x.engine.checkCluster(words[0]); err != nil {
		return nil, at(call.Args[0], err)
	}
	names := x.resolverOf(x.definitions())
	schema, ok := names.Schema(cmp.Or(words[1], names.Current()))
	if !ok {
		return nil, at(call.Args[1], errNoSchema(schema))
	}
	if catalog.IsVirtual(schema) || catalog.IsTemporary(schema) {
		return nil, at(call.Args[1], sqlerr.Unsupported("a Distributed table over the schema %q", schema))
	}
	d := &catalog.Distribution{Cluster: words[0], Schema: schema, Table: words[2]}
	if found, err := names.Resolve(schema, d.Table); err == nil {
		d.Table = found.Name
	}
	return d, nil
}

// nameIn reads an argument that names something. It returns "" for the current database.
func nameIn(e sql.Expr) (string, bool) {
	switch e := e.(type) {
	case *sql.Literal:
		return e.Text, e.Kind == sql.String
	case *sql.ColumnRef:
		return e.Name, e.Table == ""
	case *sql.Call:
		name := strings.ToLower(strings.ReplaceAll(e.Name, "_", ""))
		return "", len(e.Args) == 0 && (name == "currentdatabase" || name == "currentschema")
	}
	return "", false
}

// createDistributed runs the CREATE TABLE of a Distributed table that lists no columns, and so has those of its local table.
func (x *execution) createDistributed(def *catalog.Table, st *sql.CreateTable) error {
	d, err := x.distributionOf(st.Storage.Engine)
	if err != nil {
		return err
	}
	like := *st
	like.Like = &sql.TableName{Pos: st.Storage.Engine.Pos, Schema: d.Schema, Name: d.Table}
	return x.createCopy(def, &like)
}
