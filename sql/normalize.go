package sql

import "strings"

// Normalize returns the shape of a statement: its tokens, with ? for each literal
// or list of literals. Statements that differ only in their values have one shape.
// It stops at the first text that is no token.
func Normalize(text string) string {
	var shape []string
	parseAll(text, Postgres, func(p *parser) bool { // an error only ends the shape
		for ; p.tok.kind != endToken; p.advance() {
			switch n := len(shape); {
			case p.tok.kind == wordToken || p.tok.kind == symbolToken:
				shape = append(shape, p.tok.key)
			case p.tok.kind == quotedNameToken:
				shape = append(shape, p.tok.text)
			case n >= 2 && shape[n-1] == "," && shape[n-2] == "?":
				shape = shape[:n-1]
			default:
				shape = append(shape, "?")
			}
		}
		return true
	})
	return strings.Join(shape, " ")
}
