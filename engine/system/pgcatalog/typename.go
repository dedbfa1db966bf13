package pgcatalog

import "github.com/pgch/pgch/column"

// TypeName spells a type as format_type does, with its length or precision.
func TypeName(t *column.Type) string {
	_, _, modifier := t.OID()
	return formatType(t.PG(), modifier)
}
