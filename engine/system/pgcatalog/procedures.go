package pgcatalog

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/fn"
)

// procedure is a row of pg_proc or pg_operator.
type procedure struct {
	oid               oid
	name, description string
	signature
	aggregate, window, set bool
}

func (p *procedure) argumentTypes(separator string) string {
	return strings.Join(mapped(p.args, func(t *column.PGType) string { return t.SQLName }), separator)
}

func (p *procedure) argumentText() string {
	return either(p.variadic, "VARIADIC ", "") + p.argumentTypes(", ")
}

func (p *procedure) resultText() string { return either(p.set, "SETOF ", "") + p.result.SQLName }

// ioProcedures are the types' input and output functions, by OID. Clients tell
// kinds of type apart by their names. They cannot be called.
var ioProcedures = sync.OnceValue(func() (all []*procedure) {
	cstring, internal, bytea := typeNamed("cstring"), typeNamed("internal"), typeNamed("bytea")
	for _, t := range column.PGTypes() {
		subject := either(isArray(t), anyArray, t)
		for i, id := range factsOf(t).routines {
			if id != 0 {
				all = append(all, &procedure{oid: id, name: t.Routine + [...]string{"in", "out", "recv", "send"}[i], description: "I/O", signature: signature{
					args:   []*column.PGType{[...]*column.PGType{cstring, subject, internal, subject}[i]},
					result: [...]*column.PGType{subject, cstring, subject, bytea}[i],
				}})
			}
		}
	}
	slices.SortFunc(all, byOID)
	return slices.CompactFunc(all, func(a, b *procedure) bool { return a.oid == b.oid })
})

func byOID(a, b *procedure) int { return cmp.Compare(a.oid, b.oid) }

// registered returns the functions and the operators of the registries, by OID.
var registered = sync.OnceValues(func() (functions, operators []*procedure) {
	taken := map[oid]bool{}
	add := func(p procedure, signatures []signature, names ...string) {
		for _, p.name = range names {
			for _, p.signature = range signatures {
				p := p
				p.oid = hashedOID(firstFunction, p.name+"("+p.argumentText()+")", taken)
				if !fn.IsOperator(p.name) {
					functions = append(functions, &p)
				} else if len(p.args) == 2 {
					operators = append(operators, &p)
				}
			}
		}
	}
	env := new(fn.Env)
	for _, name := range fn.Names() {
		f, _ := fn.Lookup(name)
		signatures, ok := declaredSignatures[name]
		if !ok {
			signatures = discover(f.Signature, func(args []fn.Arg) (signature, bool) {
				call, err := f.Bind(env, args)
				if err != nil || call == nil {
					return signature{}, false
				}
				return signatureOf(call.Args, call.Result, call.Stability, !call.HandlesNulls), true
			})
		}
		add(procedure{description: f.Description}, signatures, append([]string{name}, f.Aliases...)...)
	}
	for _, name := range fn.SetNames() {
		f, _ := fn.LookupSet(name)
		add(procedure{description: f.Description, set: true}, discover(f.Signature, func(args []fn.Arg) (signature, bool) {
			if f.Bind == nil {
				return signature{}, false
			}
			call, err := f.Bind(env, args)
			if err != nil || call == nil {
				return signature{}, false
			}
			return signatureOf(call.Args, either(len(call.Fields) == 1, call.Fields[0].Type, recordType.Type), fn.Immutable, true), true
		}), f.Name)
	}
	for _, name := range agg.Names() {
		f, _ := agg.Lookup(name)
		add(procedure{description: f.Description, aggregate: true}, discover(f.Signature, func(args []fn.Arg) (signature, bool) {
			types := mapped(args, func(a fn.Arg) *column.Type { return a.Type })
			call, err := agg.Resolve(env, name, nil, types, agg.Options{Star: len(args) == 0})
			if err != nil {
				return signature{}, false
			}
			return signatureOf(call.Args, call.Result, fn.Immutable, false), true
		}), name)
	}
	for _, f := range planner.WindowFunctions() {
		add(procedure{description: "A window function.", window: true}, windowSignatures(f), f.Name)
	}
	slices.SortFunc(functions, byOID)
	return functions, operators
})

func allProcedures(*model) []*procedure {
	functions, _ := registered()
	return slices.Concat(ioProcedures(), functions)
}

// findProcedure returns nil if there is none. It lists the registries only if it must.
func findProcedure(id oid) *procedure {
	list := ioProcedures()
	if id >= firstFunction {
		list, _ = registered()
	}
	return search(list, id, func(p *procedure) oid { return p.oid })
}

func proceduresNamed(name string) []*procedure {
	named := func(p *procedure) bool { return p.name == name }
	if found := filter(ioProcedures(), named); found != nil {
		return found
	}
	functions, _ := registered()
	return filter(functions, named)
}

// parameter is an argument of a procedure, counted from 1.
type parameter struct {
	*procedure
	position int
}

func (p *procedure) specificName() any { return p.name + "_" + formatOID(p.oid) }

func init() {
	id := func(p *procedure) any { return p.oid }
	name := func(p *procedure) any { return p.name }
	provide("pg_proc", allProcedures, values{
		"oid":          id,
		"proname":      name,
		"pronamespace": postgresSchemaOID,
		"proowner":     ownerOID,
		"prolang":      internalLanguageOID,
		"procost":      1,
		"prorows":      func(p *procedure) any { return either(p.set, 1000, 0) },
		"provariadic":  func(p *procedure) any { return either(p.variadic, anyType.OID, 0) },
		"prokind":      func(p *procedure) any { return either(p.aggregate, "a", either(p.window, "w", "f")) },
		"proisstrict":  func(p *procedure) any { return p.strict },
		"proretset":    func(p *procedure) any { return p.set },
		"provolatile":  func(p *procedure) any { return "isv"[p.stability : p.stability+1] },
		"proparallel":  "s",
		"pronargs":     func(p *procedure) any { return len(p.args) },
		"prorettype":   func(p *procedure) any { return p.result.OID },
		"proargtypes":  func(p *procedure) any { return mapped(p.args, func(t *column.PGType) oid { return t.OID }) },
		"prosrc":       name,
	})
	provide("pg_aggregate", func(m *model) []*procedure {
		return filter(allProcedures(m), func(p *procedure) bool { return p.aggregate })
	}, values{
		"aggfnoid":        id,
		"aggkind":         "n",
		"aggfinalmodify":  "r",
		"aggmfinalmodify": "r",
		"aggtranstype":    typeNamed("internal").OID,
	})
	provide("pg_operator", func(*model) []*procedure { _, operators := registered(); return operators }, values{
		"oid":          id,
		"oprname":      name,
		"oprnamespace": postgresSchemaOID,
		"oprowner":     ownerOID,
		"oprkind":      "b",
		"oprcanmerge":  func(p *procedure) any { return p.name == "=" },
		"oprcanhash":   func(p *procedure) any { return p.name == "=" },
		"oprleft":      func(p *procedure) any { return p.args[0].OID },
		"oprright":     func(p *procedure) any { return p.args[1].OID },
		"oprresult":    func(p *procedure) any { return p.result.OID },
	})
	provide("routines", allProcedures, values{
		"specific_catalog":        database,
		"specific_schema":         catalog.PostgresSchema,
		"specific_name":           (*procedure).specificName,
		"routine_catalog":         database,
		"routine_schema":          catalog.PostgresSchema,
		"routine_name":            name,
		"routine_type":            func(p *procedure) any { return when(!p.aggregate && !p.window, "FUNCTION") },
		"data_type":               func(p *procedure) any { return standardTypeName(p.result) },
		"type_udt_catalog":        database,
		"type_udt_schema":         catalog.PostgresSchema,
		"type_udt_name":           func(p *procedure) any { return p.result.Name },
		"dtd_identifier":          "0",
		"routine_body":            "EXTERNAL",
		"routine_definition":      name,
		"external_language":       "INTERNAL",
		"parameter_style":         "GENERAL",
		"is_deterministic":        func(p *procedure) any { return yesNo(p.stability == fn.Immutable) },
		"sql_data_access":         "MODIFIES",
		"is_null_call":            func(p *procedure) any { return yesNo(p.strict) },
		"schema_level_routine":    "YES",
		"max_dynamic_result_sets": 0,
		"security_type":           "INVOKER",
		"is_udt_dependent":        "NO",
	})
	provide("parameters", func(m *model) (all []parameter) {
		for _, p := range allProcedures(m) {
			for i := range p.args {
				all = append(all, parameter{p, i + 1})
			}
		}
		return all
	}, values{
		"specific_catalog": database,
		"specific_schema":  catalog.PostgresSchema,
		"specific_name":    parameter.specificName,
		"ordinal_position": func(p parameter) any { return p.position },
		"parameter_mode":   "IN",
		"is_result":        "NO",
		"as_locator":       "NO",
		"data_type":        func(p parameter) any { return standardTypeName(p.args[p.position-1]) },
		"udt_catalog":      database,
		"udt_schema":       catalog.PostgresSchema,
		"udt_name":         func(p parameter) any { return p.args[p.position-1].Name },
	})
}
