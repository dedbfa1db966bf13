package system

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine/system/pgcatalog"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
)

// statement is a CREATE in pieces, to print on one line or on many.
type statement struct {
	head     []string
	elements []string
	// engine is ENGINE's value and the clauses that go with it.
	engine []string
	tail   []string
}

func (st statement) print(lines bool) string {
	gap, open, comma, close := " ", "(", ", ", ")"
	if lines {
		gap, open, comma, close = "\n", "(\n    ", ",\n    ", "\n)"
	}
	pieces := st.head
	if st.elements != nil {
		pieces = append(pieces, open+strings.Join(st.elements, comma)+close)
	}
	if st.engine != nil {
		pieces = append(pieces, "ENGINE = "+strings.Join(st.engine, gap))
	}
	return strings.Join(append(pieces, st.tail...), gap)
}

// Definition returns the statement that would create a table, view or dictionary, without its rows.
func (s *Source) Definition(id catalog.ID) string { return s.statementOf(id).print(true) }

func (s *Source) statementOf(id catalog.ID) statement {
	cat := s.Names.Catalog
	if t := cat.Table(id); t != nil {
		head := "CREATE TABLE " + s.qualified(id)
		if catalog.IsTemporary(t.Schema) {
			head = "CREATE TEMPORARY TABLE " + sql.QuoteName(t.Name)
		}
		return statement{head: []string{head}, elements: tableElements(t), engine: engineClauses(t), tail: clause(nil, "COMMENT", literal(t.Comment))}
	}
	v := cat.View(id)
	if v.Dictionary != nil {
		return statement{head: []string{s.dictionary(v)}}
	}
	st := statement{head: []string{"CREATE MATERIALIZED VIEW " + s.qualified(id)}}
	if v.Schedule != nil {
		st.head = append(st.head, s.schedule(v.Schedule))
	}
	switch target := cat.Table(v.Target); {
	case v.Kind == catalog.Plain:
		st.head[0] = "CREATE VIEW " + s.qualified(id)
		fallthrough
	case target == nil:
		for _, c := range v.Outputs {
			st.elements = append(st.elements, sql.QuoteName(c.Name))
		}
	case target.Owner == id:
		st.elements, st.engine = tableElements(target), engineClauses(target)
	default:
		st.head[len(st.head)-1] += " TO " + s.qualified(v.Target)
	}
	st.tail = append(clause(nil, "COMMENT", literal(v.Comment)), "AS "+s.Names.Definition(v))
	return st
}

func (s *Source) tableName(id catalog.ID) sql.TableName {
	return sql.TableName{Schema: Database(s.Names.Catalog.SchemaOf(id)), Name: s.Names.Catalog.Name(id)}
}

func (s *Source) qualified(id catalog.ID) string {
	name := s.tableName(id)
	if name.Schema != DefaultDatabase { // a word that is quoted where it could be the keyword
		name.Schema = sql.QuoteName(name.Schema)
	}
	return name.Schema + "." + sql.QuoteName(name.Name)
}

// dictionary prints a dictionary's statement under the name and comment that it has now.
func (s *Source) dictionary(v *catalog.View) string {
	statements, err := sql.Parse(v.Dictionary.Declared, sql.Postgres)
	if err != nil {
		return v.Dictionary.Declared
	}
	st := statements[0].(*sql.CreateDictionary)
	st.OrReplace, st.IfNotExists, st.Name, st.Comment = false, false, s.tableName(v.ID), v.Comment
	return sql.HideSecrets(sql.Format(st), sql.Postgres)
}

func (s *Source) schedule(stored *catalog.Schedule) string {
	written := &sql.Schedule{Kind: stored.Kind, Period: stored.Period, Offset: stored.Offset, Randomize: stored.Randomize, Append: stored.Append}
	for _, id := range stored.DependsOn {
		written.DependsOn = append(written.DependsOn, s.tableName(id))
	}
	for _, o := range stored.Options {
		written.Settings = append(written.Settings, sql.Option{Name: o.Name, Value: o.Value, HasValue: true})
	}
	return strings.TrimSpace(sql.Format(written))
}

// clause adds a keyword and its text, unless that is empty.
func clause(clauses []string, keyword, text string) []string {
	if text == "" {
		return clauses
	}
	return append(clauses, keyword+" "+text)
}

func quoted(text string) string { return sql.Format(&sql.Literal{Kind: sql.String, Text: text}) }

// literal quotes a text, unless it is empty.
func literal(text string) string {
	if text == "" {
		return ""
	}
	return quoted(text)
}

func tuple(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return "(" + strings.Join(items, ", ") + ")"
}

func tableElements(t *catalog.Table) (elements []string) {
	for i := range t.Columns {
		elements = append(elements, columnDefinition(&t.Columns[i]))
	}
	for _, index := range t.SkipIndexes {
		element := fmt.Sprintf("INDEX %s %s TYPE %s", sql.QuoteName(index.Name), tuple(index.Exprs), indexType(index))
		if index.Granularity != 0 {
			element += fmt.Sprint(" GRANULARITY ", index.Granularity)
		}
		elements = append(elements, element)
	}
	for _, check := range t.Checks {
		elements = append(elements, fmt.Sprintf("CONSTRAINT %s CHECK (%s)", sql.QuoteName(check.Name), check.Expr))
	}
	for _, summary := range t.Summaries {
		if summary.View == 0 {
			elements = append(elements, fmt.Sprintf("PROJECTION %s (%s)", sql.QuoteName(summary.Name), summary.Query))
		}
	}
	return elements
}

func indexType(index catalog.SkipIndex) string {
	if index.Params == nil {
		return index.Type
	}
	params := make([]string, len(index.Params))
	for i, p := range index.Params {
		params[i] = strconv.FormatFloat(p, 'f', -1, 64)
	}
	return index.Type + "(" + strings.Join(params, ", ") + ")"
}

// typeName is a column's type in ClickHouse's words.
func typeName(c *catalog.Column) string {
	if c.Simple {
		return fmt.Sprintf("SimpleAggregateFunction(%s, %s)", c.Rule, c.Type)
	}
	return c.Type.String()
}

func defaultKind(c *catalog.Column) string {
	if c.Computed == "" && c.Default != "" {
		return "DEFAULT"
	}
	return string(c.Computed)
}

func codec(c *catalog.Column) string {
	if c.Codec.Text == "" {
		return ""
	}
	return "CODEC(" + c.Codec.Text + ")"
}

// columnDefinition keeps PostgreSQL's name for a type that was declared so, since that says how omitted values are filled.
func columnDefinition(c *catalog.Column) string {
	words := []string{sql.QuoteName(c.Name), typeName(c)}
	if c.Postgres && !c.Simple && hasPostgresName(c.Type) {
		if words[1] = pgcatalog.TypeName(c.Type); !c.Type.Nullable {
			words = append(words, "NOT NULL")
		}
	}
	if id := c.Identity; id != nil {
		when := "BY DEFAULT"
		if id.Always {
			when = "ALWAYS"
		}
		words = append(words, fmt.Sprintf("GENERATED %s AS IDENTITY (START %d INCREMENT %d)", when, id.Start, id.Increment))
	}
	words = clause(append(clause(append(words, defaultKind(c), c.Default), "COMMENT", literal(c.Comment)), codec(c)), "TTL", c.TTL)
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

// hasPostgresName reports whether the name that clients are told stands for the type itself, as jsonb does not for a Map.
func hasPostgresName(t *column.Type) bool {
	name, err := sql.ParseType(pgcatalog.TypeName(t), sql.Postgres)
	if err != nil {
		return false
	}
	named, err := planner.ResolveType(name)
	return err == nil && named.Same(t)
}

func engineClauses(t *catalog.Table) []string {
	clauses := []string{t.EngineName()}
	if arguments := engineArguments(t); arguments != nil {
		clauses[0] += "(" + strings.Join(arguments, ", ") + ")"
	}
	if t.Engine.HasKeys() {
		key := func(items []string) string {
			if len(items) == 0 {
				return "tuple()"
			}
			return tuple(items)
		}
		if clauses = clause(clauses, "PARTITION BY", tuple(t.PartitionBy)); t.KeyLength != nil {
			clauses = clause(clauses, "PRIMARY KEY", key(t.IndexedKey()))
		}
		clauses = clause(clause(clause(clauses, "ORDER BY", key(t.OrderBy)), "SAMPLE BY", t.SampleBy), "TTL", ttlRules(t))
	}
	var options []string
	for _, o := range t.Options {
		if _, err := strconv.ParseUint(o.Value, 10, 64); err != nil {
			o.Value = quoted(o.Value)
		}
		options = append(options, o.Name+" = "+o.Value)
	}
	return clause(clauses, "SETTINGS", strings.Join(options, ", "))
}

func columnName(t *catalog.Table, id uint32) string {
	return sql.QuoteName(t.Columns[catalog.PositionOf(t.Columns, id)].Name)
}

func engineArguments(t *catalog.Table) (arguments []string) {
	if d := t.Distribution; d != nil {
		if arguments = []string{quoted(d.Cluster), quoted(Database(d.Schema)), quoted(d.Table)}; d.Key != "" {
			arguments = append(arguments, d.Key)
		}
	}
	if r := t.Replication; r != nil {
		arguments = []string{quoted(r.Declared), quoted(r.Replica)}
	}
	for _, id := range []uint32{t.Sign, t.Version, t.IsDeleted} {
		if id != 0 {
			arguments = append(arguments, columnName(t, id))
		}
	}
	var sums []string
	for _, c := range t.Columns {
		if t.SumsListed && c.Rule == catalog.RuleSum {
			sums = append(sums, sql.QuoteName(c.Name))
		}
	}
	if sums != nil {
		return append(arguments, tuple(sums))
	}
	return arguments
}

func ttlRules(t *catalog.Table) string {
	rules := make([]string, len(t.TTL))
	for i, rule := range t.TTL {
		var set []string
		for _, a := range rule.Set {
			set = append(set, columnName(t, a.Column)+" = "+a.Expr)
		}
		words := clause(clause([]string{rule.Expr}, "WHERE", rule.Where), "GROUP BY", strings.Join(rule.GroupBy, ", "))
		rules[i] = strings.Join(clause(words, "SET", strings.Join(set, ", ")), " ")
	}
	return strings.Join(rules, ", ")
}
