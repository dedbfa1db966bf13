package sql

import (
	"fmt"
	"strings"
)

// Format prints a statement, query, expression, table expression, type, schedule or
// ALTER action. The text parses back to an equal tree in either dialect.
func Format(node Node) string {
	var w printer
	switch n := node.(type) {
	case Statement:
		w.statement(n)
	case QueryBody:
		w.queryBody(n)
	case Expr:
		w.expr(n)
	case TableExpr:
		w.table(n)
	case *Schedule:
		w.schedule(n)
	case AlterAction:
		w.alterAction(n)
	case *TypeName:
		w.typeName(n)
	default:
		panic(fmt.Sprintf("sql: cannot format a %T on its own", node))
	}
	return w.String()
}

// QuoteName returns a table's or column's name as either dialect reads it back.
func QuoteName(name string) string {
	if key, r := lookupWord(name); key == name && r == ordinary && isWord(name) {
		return name
	}
	return quoted(name)
}

func quoted(name string) string {
	if strings.Contains(name, `\`) {
		// Only between backquotes do the dialects agree on a backslash.
		return "`" + strings.ReplaceAll(strings.ReplaceAll(name, `\`, `\\`), "`", "``") + "`"
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

func isWord(s string) bool {
	l := lexer{src: s}
	l.skip(isWordPart)
	return isWordStart(l.at(0)) && l.offset == len(s)
}

type printer struct {
	strings.Builder
	// lines is set while FormatLines prints its query's own clauses.
	lines bool
}

func (w *printer) write(pieces ...string) {
	for _, piece := range pieces {
		w.WriteString(piece)
	}
}

func (w *printer) writeIf(condition bool, text string) {
	if condition {
		w.write(text)
	}
}

func (w *printer) writeEither(condition bool, then, otherwise string) {
	w.writeIf(condition, then)
	w.writeIf(!condition, otherwise)
}

// writeList prints items between open and close, and nothing if there are none.
func writeList[T any](w *printer, open string, items []T, item func(*printer, T), close string) {
	if len(items) == 0 {
		return
	}
	w.write(open)
	for i := range items {
		w.writeIf(i > 0, ", ")
		item(w, items[i])
	}
	w.write(close)
}

func (w *printer) name(n Name)             { w.write(QuoteName(n.Name)) }
func (w *printer) columnList(names []Name) { writeList(w, " (", names, (*printer).name, ")") }

// labelled prints a keyword and a name, unless that is empty.
func (w *printer) labelled(keyword, name string) {
	if name != "" {
		w.write(keyword, QuoteName(name))
	}
}

// qualifiers prints those that are not empty, each with its dot.
func (w *printer) qualifiers(names ...string) {
	for _, name := range names {
		if name != "" {
			w.write(QuoteName(name), ".")
		}
	}
}

func (w *printer) tableName(t TableName) {
	w.qualifiers(t.Schema)
	w.write(QuoteName(t.Name))
}

// spelled prints the name of a function or type, which no dialect folds.
func (w *printer) spelled(name string) {
	if key, r := lookupWord(name); r != ordinary && key != "if" && key != "interval" || !isWord(name) {
		name = quoted(name)
	}
	w.write(name)
}

func (w *printer) text(s string) {
	s = strings.ReplaceAll(s, "'", "''")
	if strings.Contains(s, `\`) {
		w.write("E")
		s = strings.ReplaceAll(s, `\`, `\\`)
	}
	w.write("'", s, "'")
}

func (w *printer) typeName(t *TypeName) {
	w.qualifiers(t.Schema)
	if t.Name == quotedChar {
		w.write(t.Name)
	} else {
		w.spelled(t.Name)
	}
	w.writeIf(t.Fields != "", " "+t.Fields)
	writeList(w, "(", t.Args, (*printer).typeArg, ")")
	w.writeIf(t.Array, "[]")
}

func (w *printer) typeArg(arg TypeArg) {
	if arg.Name != "" {
		w.spelled(arg.Name)
		w.write(" ")
	}
	if arg.Type != nil {
		w.typeName(arg.Type)
		return
	}
	w.literal(arg.Value)
	if arg.Number != nil {
		w.write(" = ", arg.Number.Text)
	}
}

func (w *printer) settings(settings []Option) {
	writeList(w, " SETTINGS ", settings, (*printer).setting, "")
}

func (w *printer) setting(o Option) {
	if w.write(QuoteName(o.Name)); o.HasValue {
		w.write(" = ")
		w.text(o.Value)
	}
}
