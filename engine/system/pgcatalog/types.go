package pgcatalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn"
)

// modifierHeader is what PostgreSQL adds to a length or precision to make a type modifier.
const modifierHeader = 4

var recordType = column.PGTypeNamed("record")

// typeRow is a built-in type, or the type of a relation's rows.
type typeRow struct {
	*column.PGType
	of *relation
}

func (m *model) types() []typeRow {
	all := mapped(column.PGTypes(), func(t *column.PGType) typeRow { return typeRow{PGType: t} })
	for _, c := range m.relations {
		if c.rowType != 0 {
			all = append(all, typeRow{&column.PGType{OID: c.rowType, Name: c.name, Size: -1, Category: 'C', Routine: recordType.Routine}, c})
		}
	}
	return all
}

func (t typeRow) namespace() any {
	if t.of != nil {
		return t.of.schema.oid
	}
	return postgresSchemaOID
}

func (t typeRow) relation() any {
	if t.of != nil {
		return t.of.oid
	}
	return 0
}

func (t typeRow) kind() any {
	return either(t.of != nil, "c", either(t.Category == 'P' || t.Category == 'X' || t.Elem == recordType.OID, "p", "b"))
}

func init() {
	routine := func(i int) func(typeRow) any { return func(t typeRow) any { return factsOf(t.PGType).routines[i] } }
	provide("pg_type", (*model).types, values{
		"oid":            func(t typeRow) any { return t.OID },
		"typname":        func(t typeRow) any { return t.Name },
		"typnamespace":   typeRow.namespace,
		"typowner":       ownerOID,
		"typlen":         func(t typeRow) any { return t.Size },
		"typbyval":       func(t typeRow) any { return byValue(t.PGType) },
		"typtype":        typeRow.kind,
		"typcategory":    func(t typeRow) any { return either(t.Elem == recordType.OID, "P", string(t.Category)) },
		"typispreferred": func(t typeRow) any { return t.of == nil && preferredTypes[t.Name] },
		"typisdefined":   true,
		"typdelim":       ",",
		"typrelid":       typeRow.relation,
		"typelem":        func(t typeRow) any { return t.Elem },
		"typarray":       func(t typeRow) any { return t.Array },
		"typinput":       routine(0),
		"typoutput":      routine(1),
		"typreceive":     routine(2),
		"typsend":        routine(3),
		"typalign":       func(t typeRow) any { return factsOf(t.PGType).align },
		"typstorage":     func(t typeRow) any { return factsOf(t.PGType).storage },
		"typtypmod":      -1,
		"typcollation":   func(t typeRow) any { return collationOf(t.PGType) },
	})
	ordered := filter(column.PGTypes(), func(t *column.PGType) bool { return builtInFacts[t.Name].class != 0 })
	provideFixed("pg_opfamily", families(ordered), values{
		"oid":          builtInOID,
		"opfmethod":    btreeOID,
		"opfname":      builtInName,
		"opfnamespace": postgresSchemaOID,
		"opfowner":     ownerOID,
	})
	provideFixed("pg_opclass", ordered, values{
		"oid":          func(t *column.PGType) any { return factsOf(t).class },
		"opcmethod":    btreeOID,
		"opcname":      func(t *column.PGType) any { return operatorClassName(t) },
		"opcnamespace": postgresSchemaOID,
		"opcowner":     ownerOID,
		"opcfamily":    func(t *column.PGType) any { return factsOf(t).family },
		"opcintype":    func(t *column.PGType) any { return t.OID },
		"opcdefault":   true,
	})
	provide("pg_cast", func(*model) []cast { return listCasts() }, values{
		"oid":         func(c cast) any { return c.oid },
		"castsource":  func(c cast) any { return c.from },
		"casttarget":  func(c cast) any { return c.to },
		"castcontext": func(c cast) any { return c.context },
		"castmethod":  "i",
	})
}

var preferredTypes = map[string]bool{
	"bool": true, "text": true, "oid": true, "float8": true, "inet": true, "timestamptz": true, "interval": true, "varbit": true,
}

func typeOID(t *column.Type) oid { return t.PG().OID }

// isArray leaves out int2vector and oidvector.
func isArray(t *column.PGType) bool { return t.Routine == "array_" }

func byValue(t *column.PGType) bool { return t.Size == 1 || t.Size == 2 || t.Size == 4 || t.Size == 8 }

func factsOf(t *column.PGType) typeFacts {
	switch {
	case t.Category == 'C':
		return builtInFacts[recordType.Name]
	case isArray(t):
		facts := arrayFacts
		facts.align = either(factsOf(column.PGTypeOfOID(t.Elem)).align == "d", "d", "i")
		return facts
	}
	return builtInFacts[t.Name]
}

func collationOf(t *column.PGType) oid {
	switch {
	case t.Category == 'C':
		return 0
	case isArray(t):
		return collationOf(column.PGTypeOfOID(t.Elem))
	case t.Name == "name":
		return cCollationOID
	}
	return either(t.Category == 'S' || t.Name == "pg_node_tree", defaultCollationOID, 0)
}

func operatorClassName(t *column.PGType) string { return strings.TrimPrefix(t.Name, "any") + "_ops" }

// families returns the operator families of some types. One with a single class has that class's name.
func families(types []*column.PGType) []builtIn {
	all := []builtIn{{434, "datetime_ops"}, {1970, "float_ops"}, {1974, "network_ops"}, {1976, "integer_ops"}, {1994, "text_ops"}}
	for _, t := range types {
		if family := factsOf(t).family; !slices.ContainsFunc(all, func(b builtIn) bool { return b.oid == family }) {
			all = append(all, builtIn{family, operatorClassName(t)})
		}
	}
	return all
}

// operatorClassOf falls back on the class of text, which varchar shares.
func operatorClassOf(t *column.PGType) oid {
	return cmp.Or(factsOf(t).class, builtInFacts["text"].class)
}

// TypeName spells a type as format_type does, with its length or precision.
func TypeName(t *column.Type) string {
	_, _, modifier := t.OID()
	return formatType(t.PG(), modifier)
}

// formatType spells a built-in type with its modifier, which is negative for none.
func formatType(t *column.PGType, modifier int32) string {
	if isArray(t) {
		return formatType(column.PGTypeOfOID(t.Elem), modifier) + "[]"
	}
	if modifier < 0 {
		return t.SQLName
	}
	switch l := limitsOf(t, modifier); t.Name {
	case "varchar", "bpchar":
		if modifier > modifierHeader {
			return fmt.Sprintf("%s(%d)", t.SQLName, l.characters)
		}
	case "numeric":
		if modifier >= modifierHeader {
			return fmt.Sprintf("numeric(%d,%d)", l.precision, l.scale)
		}
	case "time", "timetz", "timestamp", "timestamptz":
		word, zone, _ := strings.Cut(t.SQLName, " ")
		return fmt.Sprintf("%s(%d) %s", word, modifier, zone)
	case "bit", "varbit":
		return fmt.Sprintf("%s(%d)", t.SQLName, modifier)
	}
	return t.SQLName
}

// cast is a row of pg_cast.
type cast struct {
	oid, from, to oid
	context       string
}

// listCasts leaves out, as PostgreSQL does, the casts through text that every type has.
func listCasts() (all []cast) {
	types := filter(column.PGTypes(), func(t *column.PGType) bool { return t.Type != nil && !strings.ContainsRune("APX", rune(t.Category)) })
	taken := map[oid]bool{}
	for _, from := range types {
		for _, to := range types {
			if from == to || (from.Category == 'S') != (to.Category == 'S') {
				continue
			}
			for i, mode := range []fn.CastMode{fn.Implicit, fn.Assignment, fn.Explicit} {
				if _, err := fn.Cast(new(fn.Env), from.Type, to.Type, mode); err == nil {
					all = append(all, cast{hashedOID(firstFunction, from.Name+"::"+to.Name, taken), from.OID, to.OID, "iae"[i : i+1]})
					break
				}
			}
		}
	}
	return all
}
