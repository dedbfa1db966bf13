package catalog

import (
	"reflect"
	"slices"
)

// TTLRule says when rows expire. Its SQL is over the table's columns.
type TTLRule struct {
	// Expr is the date or instant at which a row expires.
	Expr string
	// Where limits the rule to some rows.
	Where string `json:",omitempty"`
	// GroupBy, a prefix of the sorting key, makes expired rows roll up instead of going.
	GroupBy  []string        `json:",omitempty"`
	Set      []TTLAssignment `json:",omitempty"`
	Settings Settings
}

// TTLAssignment gives a column of a rolled-up row its value.
type TTLAssignment struct {
	Column uint32
	Expr   string // SQL, with aggregates
}

// HasTTL reports whether any of the table's rows or values can expire.
func (t *Table) HasTTL() bool {
	for i := range t.Columns {
		if t.Columns[i].TTL != "" {
			return true
		}
	}
	return len(t.TTL) > 0
}

// RollsUp reports whether a TTL has GROUP BY.
func (t *Table) RollsUp() bool {
	return slices.ContainsFunc(t.TTL, func(rule TTLRule) bool { return len(rule.GroupBy) > 0 })
}

// SameTTL reports whether two definitions of a table spell the same rules of expiry.
func (t *Table) SameTTL(other *Table) bool {
	return (len(t.TTL)+len(other.TTL) == 0 || reflect.DeepEqual(t.TTL, other.TTL)) && slices.Equal(t.columnTTLs(), other.columnTTLs())
}

func (t *Table) columnTTLs() (texts []string) {
	for i := range t.Columns {
		if c := &t.Columns[i]; c.TTL != "" {
			texts = append(texts, c.Name, c.TTL)
		}
	}
	return texts
}
