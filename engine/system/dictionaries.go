package system

import (
	"slices"
	"strings"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/vexec/dict"
)

func init() { register("dictionaries", dictionaries) }

// DictionaryState is how a dictionary's loading has gone. It is zero until the first use.
type DictionaryState struct {
	// Copy is what was last Loaded, or nil.
	Copy   *dict.Dictionary
	Loaded time.Time
	// Tried, Duration and Failure describe the last attempt.
	Tried    time.Time
	Duration time.Duration
	Failure  error
}

type dictionaryRow struct {
	*catalog.View
	*DictionaryState
}

func dictionaries(s *Source) (*planner.Relation, error) {
	var rows []dictionaryRow
	for _, view := range s.views() {
		if view.Dictionary != nil {
			rows = append(rows, dictionaryRow{view, s.Dictionary(view)})
		}
	}
	name := func(c catalog.Column) string { return c.Name }
	typeName := func(c catalog.Column) string { return c.Type.String() }
	return relation(rows,
		text("database", func(r dictionaryRow) string { return Database(r.Schema) }),
		text("name", func(r dictionaryRow) string { return r.Name }),
		text("status", dictionaryRow.status),
		text("type", dictionaryRow.layout),
		texts("key.names", func(r dictionaryRow) []string { return r.list(true, name) }),
		texts("key.types", func(r dictionaryRow) []string { return r.list(true, typeName) }),
		texts("attribute.names", func(r dictionaryRow) []string { return r.list(false, name) }),
		texts("attribute.types", func(r dictionaryRow) []string { return r.list(false, typeName) }),
		count("bytes_allocated", func(r dictionaryRow) int64 { return int64(order.Size(r.rows())) }),
		count("element_count", func(r dictionaryRow) int64 { return int64(r.rows().Len) }),
		text("source", func(r dictionaryRow) string {
			var tables []string
			for _, id := range r.Reads {
				tables = append(tables, Database(s.Names.Catalog.SchemaOf(id))+"."+s.Names.Catalog.Name(id))
			}
			return "ClickHouse: " + strings.Join(tables, ", ")
		}),
		count("lifetime_min", func(r dictionaryRow) int64 { return r.Dictionary.MinLifetime }),
		count("lifetime_max", func(r dictionaryRow) int64 { return r.Dictionary.MaxLifetime }),
		moment("loading_start_time", func(r dictionaryRow) time.Time { return r.Tried }),
		moment("last_successful_update_time", func(r dictionaryRow) time.Time { return r.Loaded }),
		float("loading_duration", func(r dictionaryRow) float64 { return r.Duration.Seconds() }),
		text("last_exception", func(r dictionaryRow) string { return s.failure(r.View, messageOf(r.Failure)) }),
		text("comment", func(r dictionaryRow) string { return r.Comment }),
	), nil
}

func (r dictionaryRow) rows() *column.Batch {
	if r.Copy == nil {
		return new(column.Batch)
	}
	return r.Copy.Rows()
}

func (r dictionaryRow) status() string {
	switch {
	case r.Copy != nil:
		return "LOADED"
	case r.Failure != nil:
		return "FAILED"
	}
	return "NOT_LOADED"
}

// layout spells complex_key_hashed as ComplexKeyHashed.
func (r dictionaryRow) layout() (name string) {
	for word := range strings.SplitSeq(r.Dictionary.Layout, "_") {
		name += strings.ToUpper(word[:1]) + word[1:]
	}
	return name
}

// list describes the keys, or else the attributes.
func (r dictionaryRow) list(keys bool, describe func(catalog.Column) string) (texts []string) {
	for i, c := range r.Outputs {
		if slices.Contains(r.Dictionary.Keys, i) == keys && !slices.Contains(r.Dictionary.Range, i) {
			texts = append(texts, describe(c))
		}
	}
	return texts
}
