package sql

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/sqlerr"
)

// MaxDepth is the deepest tree that the parser builds. Each link in a chain of
// operators or joins is a level; a list of ANDs, ORs or UNIONs is one level.
const MaxDepth = 2000

// Parse reads statements separated by semicolons, and leaves out empty ones.
// The text must be valid UTF-8. An error is a *sqlerr.Error with a position.
func Parse(text string, d Dialect) ([]Statement, error) { return ParseIn(text, d, "") }

// ParseIn is like Parse, and lets a name begin with that of the database, which is left out of the tree.
func ParseIn(text string, d Dialect, database string) ([]Statement, error) {
	statements, err := parseAll(text, d, func(p *parser) []Statement {
		p.database = database
		return p.statements()
	})
	if err != nil {
		return nil, hideInError(err, text, d)
	}
	return statements, nil
}

// ParseExpr reads a text that is one expression.
func ParseExpr(text string, d Dialect) (Expr, error) {
	return parseAll(text, d, (*parser).expr)
}

// ParseType reads a text that is one type.
func ParseType(text string, d Dialect) (*TypeName, error) {
	return parseAll(text, d, (*parser).typeName)
}

// parser descends recursively and never backtracks, so its time is linear. It
// stops at the first error by panicking with a failure, which parseAll recovers.
type parser struct {
	lexer lexer
	tok   token
	// depth is how many levels enclose the token, and reach the deepest level
	// of the subtree being read.
	depth, reach int
	literals     slab[Literal]
	database     string
	// intoDepth is the depth at which a SELECT may still have INTO, or 0, and into the table that it named.
	intoDepth int
	into      *CreateTable
	// question is the last "?" that was looked past, and conditional what it turned out to be.
	question    Pos
	conditional bool
	// cluster is the ON CLUSTER clause of the statement being read, or nil.
	cluster *OnCluster
}

type failure struct{ err *sqlerr.Error }

func parseAll[T any](text string, d Dialect, rule func(*parser) T) (result T, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.err
		default:
			panic(cause)
		}
	}()
	p := &parser{lexer: lexer{src: text, dialect: d}}
	p.advance()
	parsed := rule(p)
	if p.tok.kind != endToken {
		p.unexpected("")
	}
	return parsed, nil
}

func fail(at Pos, err *sqlerr.Error) { panic(failure{err.At(int(at))}) }

// refuse stops at valid SQL that pgch does not implement.
func refuse(at Pos, feature string) { fail(at, sqlerr.Unsupported("%s", feature)) }

// malformed stops at text that follows the grammar but breaks one of its rules.
func malformed(at Pos, format string, args ...any) {
	fail(at, sqlerr.New(sqlerr.SyntaxError, format, args...))
}

// unexpected stops at the current token. The hint names what was wanted, if that is known.
func (p *parser) unexpected(wanted string) {
	err := syntaxErrorNear("syntax error", p.lexer.src[p.tok.start:p.tok.end])
	if p.tok.kind == endToken {
		err = sqlerr.New(sqlerr.SyntaxError, "syntax error at end of input")
	}
	if wanted != "" {
		err = err.WithHint("Expected %s.", wanted)
	}
	fail(p.pos(), err)
}

// refuseAny refuses the current word if it is one of keys, calling the feature prefix + word.
func (p *parser) refuseAny(prefix string, keys ...string) {
	if p.isAny(keys...) {
		refuse(p.pos(), prefix+strings.ToUpper(p.tok.key))
	}
}

// refusePhrase refuses the phrase if it comes next.
func (p *parser) refusePhrase(keys ...string) {
	if p.isPhrase(keys...) {
		refuse(p.pos(), strings.ToUpper(strings.Join(keys, " ")))
	}
}

func (p *parser) advance()                  { p.lexer.scan(&p.tok) }
func (p *parser) pos() Pos                  { return p.tok.pos() }
func (p *parser) is(key string) bool        { return p.tok.key == key }
func (p *parser) isAny(keys ...string) bool { return slices.Contains(keys, p.tok.key) }

// peek returns the nth token after the current one.
func (p *parser) peek(n int) token {
	ahead, t := p.lexer, p.tok
	for range n {
		ahead.scan(&t)
	}
	return t
}

func (p *parser) isPhrase(keys ...string) bool {
	for i, key := range keys {
		if p.peek(i).key != key {
			return false
		}
	}
	return true
}

func (p *parser) accept(key string) bool {
	if !p.is(key) {
		return false
	}
	p.advance()
	return true
}

func (p *parser) acceptAny(keys ...string) bool { return p.isAny(keys...) && p.accept(p.tok.key) }

// acceptPhrase consumes all of keys or nothing.
func (p *parser) acceptPhrase(keys ...string) bool {
	if !p.isPhrase(keys...) {
		return false
	}
	for range keys {
		p.advance()
	}
	return true
}

// choose consumes one of several phrases, whose words are set apart by spaces, and returns its index.
func (p *parser) choose(phrases []string, wanted string) int {
	for i, phrase := range phrases {
		if p.acceptPhrase(strings.Fields(lower(phrase))...) {
			return i
		}
	}
	p.unexpected(wanted)
	return 0
}

func (p *parser) expect(key string) {
	if p.accept(key) {
		return
	}
	if isWordStart(key[0]) {
		p.unexpected(strings.ToUpper(key))
	}
	p.unexpected(`"` + key + `"`)
}

// take consumes a token of the given kind and returns its text.
func (p *parser) take(kind tokenKind, wanted string) string {
	if p.tok.kind != kind {
		p.unexpected(wanted)
	}
	text := p.tok.text
	p.advance()
	return text
}

func (p *parser) atStatementEnd() bool { return p.tok.kind == endToken || p.is(";") }

// enter starts a subtree. Its result goes to the matching leave.
func (p *parser) enter() (outerReach int) {
	outerReach, p.reach = p.reach, p.depth
	p.depth++
	p.deepen()
	return outerReach
}

func (p *parser) leave(outerReach int) {
	p.depth--
	p.reach = max(p.reach, outerReach)
}

// deepen notes that a new node has gone on top of the subtree read so far.
// A chain such as 1+1+1 grows this way with no recursion in the parser.
func (p *parser) deepen() {
	if p.reach++; p.reach > MaxDepth {
		fail(p.pos(), sqlerr.New(sqlerr.StatementTooComplex, "statement is nested more than %d levels deep", MaxDepth))
	}
}

// isName reports whether the token can name a table, column or function.
func (t token) isName() bool {
	return t.kind == quotedNameToken || t.kind == wordToken && t.role != reserved
}

// isBareAlias reports whether the token can be an alias with no AS before it.
func (t token) isBareAlias() bool { return t.isName() && t.role != connective }

func (p *parser) name() Name {
	if !p.tok.isName() {
		p.unexpected("a name")
	}
	return p.label()
}

// label reads a name in a place where even a reserved word is one.
func (p *parser) label() Name {
	name := Name{Pos: p.pos(), Name: p.tok.key}
	if spelling := p.spelling(); name.Name == "" || p.lexer.dialect == ClickHouse {
		name.Name = spelling
	}
	return name
}

// spelling reads any word or quoted name and does not fold it.
func (p *parser) spelling() string {
	if p.tok.kind == quotedNameToken {
		return p.take(quotedNameToken, "")
	}
	return p.take(wordToken, "a name")
}

func (p *parser) tableName() TableName {
	first := p.name()
	table := TableName{Pos: first.Pos, Name: first.Name}
	if p.accept(".") {
		table.Schema, table.Name = table.Name, p.label().Name
	}
	if p.accept(".") {
		p.checkDatabase(first)
		table.Schema, table.Name = table.Name, p.label().Name
	}
	return table
}

func (p *parser) checkDatabase(name Name) {
	if name.Name != p.database {
		refuse(name.Pos, "a reference to another database")
	}
}

// qualifier reads the schema before a function's or type's name, and leaves out pg_catalog.
func (p *parser) qualifier() string {
	if !p.tok.isName() || p.peek(1).key != "." {
		return ""
	}
	schema := p.name().Name
	p.advance()
	return unlessBuiltIn(schema)
}

func unlessBuiltIn(schema string) string {
	if lower(schema) == "pg_catalog" {
		return ""
	}
	return schema
}

// relation reads a table's name with ONLY or "*". No table inherits from another, so they say nothing.
func (p *parser) relation() TableName {
	if p.acceptPhrase("only", "(") {
		name := p.tableName()
		p.expect(")")
		return name
	}
	if p.is("only") && p.peek(1).isBareAlias() {
		p.advance()
	}
	name := p.tableName()
	p.accept("*")
	return name
}

// columnList reads (a, b), if it is there.
func (p *parser) columnList() []Name {
	if !p.is("(") {
		return nil
	}
	return parenthesized(p, (*parser).name)
}

// list reads one or more items separated by commas.
func list[T any](p *parser, item func(*parser) T) []T {
	items := []T{item(p)}
	for p.accept(",") {
		items = append(items, item(p))
	}
	return items
}

func parenthesized[T any](p *parser, item func(*parser) T) []T {
	p.expect("(")
	items := list(p, item)
	p.expect(")")
	return items
}

// slab cuts small slices from ever larger allocations, so that a statement with
// thousands of values makes tens of allocations and one with three stays small.
type slab[T any] struct {
	free []T
	size int
}

func (s *slab[T]) cut(n int) []T {
	if len(s.free) < n {
		const smallest, largest = 8, 1024
		s.size = min(max(2*s.size, smallest), largest)
		s.free = make([]T, max(s.size, n))
	}
	piece := s.free[:n:n]
	s.free = s.free[n:]
	return piece
}
