package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// dictionaryLayouts may each but flat follow "complex_key_" too.
var dictionaryLayouts = []string{"flat", "hashed", "sparse_hashed", "hashed_array", "range_hashed", "cache", "ssd_cache", "direct"}

// layoutTuning are the options that size ClickHouse's own structures. Here every layout holds all rows.
var layoutTuning = strings.Fields(`allow_read_expired_keys block_size file_size initial_array_size max_array_size max_load_factor
	max_stored_keys max_threads_for_updates max_update_queue_size path preallocate query_wait_timeout_milliseconds read_buffer_size
	shard_load_queue_backlog shards size_in_cells update_queue_push_timeout_milliseconds write_buffer_size`)

func (x *execution) createDictionary(st *sql.CreateDictionary) error {
	schema, err := x.homeFor(st.Name, false)
	if err != nil {
		return err
	}
	old := x.definitions().View(x.definitions().Holder(schema, st.Name.Name))
	if old == nil || old.Dictionary == nil || !st.OrReplace {
		if free, err := x.claim(schema, st.Name.Name, st.IfNotExists); !free {
			return err
		}
		old = nil
	}
	query, err := x.dictionaryQuery(st)
	if err != nil {
		return at(st.Source, err)
	}
	query.Settings = st.Settings
	view, err := x.defineView(catalog.Plain, st.Name.Name, nil, query)
	if err != nil {
		return at(st.Source, unplaced(err))
	}
	if catalog.IsTemporary(schema) || readsTemporary(view) {
		return sqlerr.Unsupported("a dictionary that is temporary or reads a temporary table")
	}
	view.Schema, view.Comment = schema, st.Comment
	if err := x.declareAttributes(view, st); err != nil {
		return err
	}
	if view.Dictionary, err = declareDictionary(view, st); err != nil {
		return err
	}
	if _, err := mv.DictionaryDefinition(view); err != nil {
		return err
	}
	if old != nil {
		if err := x.check(catalog.Own, old.ID); err != nil {
			return err
		}
		if view.ID = old.ID; len(x.definitions().Dependents(old.ID)) > 0 && !slices.EqualFunc(old.Outputs, view.Outputs, sameAttribute) {
			return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot change the attributes of dictionary %q because a view reads it as a table", view.Name)
		}
	}
	return x.apply(draft{view: view}.change())
}

func sameAttribute(a, b catalog.Column) bool {
	return a.Name == b.Name && a.Type.Same(b.Type) && a.Type.Nullable == b.Type.Nullable
}

// dictionaryQuery returns the query that gives the attributes from the source.
func (x *execution) dictionaryQuery(st *sql.CreateDictionary) (*sql.Query, error) {
	options := map[string]string{}
	for _, o := range st.Source.Options {
		switch o.Name {
		case "table", "db", "query", "where", "host":
			options[o.Name] = o.Value
		case "port", "user", "password", "secure", "invalidate_query", "update_field", "update_lag":
			// The source is local, and every reload reads all of it.
		default:
			return nil, at(o, sqlerr.Unsupported("the option %s of a dictionary's source", o.Name))
		}
	}
	switch host := options["host"]; {
	case st.Source.Name != "clickhouse" || !slices.Contains([]string{"", "localhost", "127.0.0.1", "::1"}, host):
		return nil, sqlerr.Unsupported("a dictionary with a source outside this server").WithHint("Load the rows into a table, and use SOURCE(CLICKHOUSE(TABLE 'name')).")
	case (options["table"] == "") == (options["query"] == "") || options["query"] != "" && options["where"] != "":
		return nil, sqlerr.New(sqlerr.InvalidObjectDefinition, "a dictionary's source needs either TABLE, perhaps with WHERE, or QUERY")
	}
	dialect, selection := x.statement.dialect(), new(sql.Select)
	for _, a := range st.Attributes {
		selection.Items = append(selection.Items, sql.SelectItem{Expr: cmp.Or(a.Expression, sql.Expr(&sql.ColumnRef{Pos: a.Pos, Name: a.Name}))})
	}
	if text := options["query"]; text != "" {
		statements, err := sql.Parse(text, dialect)
		if err != nil {
			return nil, unplaced(err)
		}
		if len(statements) == 1 {
			if query, ok := statements[0].(*sql.Query); ok {
				return x.byNameOrPlace(query, selection, st.Attributes)
			}
		}
		return nil, sqlerr.New(sqlerr.InvalidObjectDefinition, "the QUERY of a dictionary's source must be one SELECT")
	}
	selection.From = &sql.TableRef{TableName: sql.TableName{Schema: cmp.Or(options["db"], st.Name.Schema), Name: options["table"]}}
	if text := options["where"]; text != "" {
		var err error
		if selection.Where, err = sql.ParseExpr(text, dialect); err != nil {
			return nil, unplaced(err)
		}
	}
	return &sql.Query{Body: selection}, nil
}

// byNameOrPlace selects the attributes from a query that has all their names. Those of any other are its columns in order.
func (x *execution) byNameOrPlace(query *sql.Query, selection *sql.Select, attributes []sql.Attribute) (*sql.Query, error) {
	query, err := x.adoptForView(query)
	if err != nil {
		return nil, err
	}
	plan, err := planner.Query(&planner.Context{Catalog: x, Env: &x.env, Describe: true}, query)
	if err != nil {
		return nil, unplaced(err)
	}
	source := &sql.DerivedTable{Query: query, Alias: sql.Alias{Name: "source"}}
	unnamed := func(a sql.Attribute) bool {
		return a.Expression == nil && !slices.ContainsFunc(plan.Fields, func(f column.Field) bool { return strings.EqualFold(f.Name, a.Name) })
	}
	if slices.ContainsFunc(attributes, unnamed) && len(plan.Fields) == len(attributes) {
		for _, a := range attributes {
			source.Alias.Columns = append(source.Alias.Columns, sql.Name{Name: a.Name})
		}
	}
	selection.From = source
	return &sql.Query{Body: selection}, nil
}

// declareAttributes gives the view's outputs their declared names, types and defaults.
func (x *execution) declareAttributes(view *catalog.View, st *sql.CreateDictionary) error {
	for i, a := range st.Attributes {
		t, err := planner.ResolveType(a.Type)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(view.Outputs[:i], func(c catalog.Column) bool { return c.Name == a.Name }) {
			return at(a, sqlerr.New(sqlerr.DuplicateColumn, "attribute %q specified more than once", a.Name))
		}
		c := &view.Outputs[i]
		if _, err := fn.Cast(&x.env, c.Type, t, fn.Explicit); err != nil {
			return at(a, err)
		}
		if *c = (catalog.Column{ID: c.ID, Name: a.Name, Type: t}); a.Default == nil {
			continue
		}
		value, err := x.bindDefinition(a.Default, "a default", nil, &column.Field{Name: a.Name, Type: t})
		if err != nil {
			return err
		}
		if constant, ok := value.Expr.(*expr.Const); !ok || value.Stability != fn.Immutable || constant.Value.IsNull(0) && !t.Nullable {
			return at(a.Default, sqlerr.New(sqlerr.InvalidObjectDefinition, "the default of attribute %q must be a constant of its type", a.Name))
		}
		c.Default, _ = catalog.Spell(a.Default, view.Name, nil)
	}
	return nil
}

func declareDictionary(view *catalog.View, st *sql.CreateDictionary) (d *catalog.Dictionary, err error) {
	declared := *st
	declared.OrReplace, declared.IfNotExists = false, false
	declared.Source.Options = slices.DeleteFunc(slices.Clone(st.Source.Options), func(o sql.Option) bool { return o.Name == "password" })
	d = &catalog.Dictionary{
		Layout: st.Layout.Name, MinLifetime: st.MinLifetime, MaxLifetime: st.MaxLifetime, Declared: sql.Format(&declared),
		Parent: slices.IndexFunc(st.Attributes, func(a sql.Attribute) bool { return a.Hierarchical }),
	}
	for _, o := range st.Layout.Options {
		if value := strings.ToLower(o.Value); o.Name == "range_lookup_strategy" && (value == "min" || value == "max") {
			d.LatestRange = value == "max"
		} else if !slices.Contains(layoutTuning, o.Name) {
			return nil, at(o, sqlerr.Unsupported("%s %s in a dictionary's layout", strings.ToUpper(o.Name), o.Value))
		}
	}
	layout := strings.TrimPrefix(d.Layout, "complex_key_")
	switch {
	case !slices.Contains(dictionaryLayouts, layout):
		return nil, at(st.Layout, sqlerr.Unsupported("the dictionary layout %s", d.Layout).Suggest(d.Layout, dictionaryLayouts))
	case (layout == "range_hashed") != (st.Range != nil):
		return nil, at(st.Layout, sqlerr.New(sqlerr.InvalidObjectDefinition, "RANGE and the layout RANGE_HASHED need each other"))
	}
	positions := func(names []sql.Name) (list []int) {
		for _, name := range names {
			position, failure := draft{view: view}.position(name)
			list, err = append(list, position), cmp.Or(err, failure)
		}
		return list
	}
	d.Keys, d.Range = positions(st.PrimaryKey), positions(st.Range)
	return d, err
}

// checkUncalled refuses to take its name from a dictionary that a view or a default, unless it is going too, calls by name.
func (x *execution) checkUncalled(id catalog.ID, going map[catalog.ID]bool) error {
	cat := x.definitions()
	if view := cat.View(id); view == nil || view.Dictionary == nil {
		return nil
	}
	names := x.resolverOf(cat)
	calls := func(schema string, tree sql.Node) (found bool) {
		sql.Inspect(tree, func(node sql.Node) bool {
			if call, ok := node.(*sql.Call); ok {
				if name, ok := planner.DictionaryNamed(call); ok {
					called, _ := findDictionary(catalog.Resolver{Catalog: cat, Path: []string{schema}}, name)
					found = found || called != nil && called.ID == id
				}
			}
			return !found
		})
		return found
	}
	refusal := func(user catalog.ID) error {
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot remove dictionary %s because %s depends on it", shortName(names, id), describeObject(names, user))
	}
	for _, view := range cat.Views() {
		if query, err := view.Parse(); err == nil && !going[view.ID] && view.ID != id && calls(view.Schema, query) {
			return refusal(view.ID)
		}
	}
	for _, def := range cat.Tables() {
		for _, c := range def.Columns {
			if c.Default == "" || going[def.ID] {
				continue
			}
			if e, err := sql.ParseExpr(c.Default, sql.ClickHouse); err == nil && calls(def.Schema, e) {
				return refusal(def.ID)
			}
		}
	}
	return nil
}
