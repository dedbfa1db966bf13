package fn

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/regex"
)

// maxPathOperators bounds how deep a path's expressions nest, and so recursion.
const maxPathOperators = 1000

var pathToken = regexp.MustCompile(`^(?s:\$?"(?:[^"\\]|\\.)*"|\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|\$?[\pL_\d]+|[=!<>]=|<>|&&|\|\||\*\*|.)`)

// pathTerm is a parsed expression: a sequence or else a predicate.
type pathTerm struct {
	items pathItems
	test  pathTest
}

// pathParser compiles PostgreSQL's jsonpath to closures, which belong to one worker. It raises its errors.
type pathParser struct {
	token, rest         string
	operators           int
	filters, subscripts int // how many the parser is inside
}

func compileJSONPath(text string) (path *jsonPath, err error) {
	defer sqlerr.Recover(&err)
	p := &pathParser{rest: text}
	if p.advance(); p.token == "" {
		return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type jsonpath: "%s"`, column.Excerpt(text))
	}
	path = &jsonPath{text: text, strict: !p.accept("lax") && p.accept("strict")}
	term := p.either()
	p.expect("")
	if path.items = term.items; term.test != nil {
		path.items = truthOf(term.test)
	}
	return path, nil
}

func (p *pathParser) advance() (passed string) {
	p.rest = strings.TrimLeft(p.rest, " \t\n\r\f")
	passed, p.token = p.token, pathToken.FindString(p.rest)
	p.rest = p.rest[len(p.token):]
	return passed
}

func (p *pathParser) accept(token string) bool {
	ok := strings.EqualFold(p.token, token)
	if ok {
		p.advance()
	}
	return ok
}

func (p *pathParser) require(holds bool) {
	if !holds {
		sqlerr.Raise(sqlerr.New(sqlerr.SyntaxError, `syntax error at or near "%s" of jsonpath input`, column.Excerpt(p.token)))
	}
}

func (p *pathParser) expect(tokens ...string) {
	for _, token := range tokens {
		p.require(p.accept(token))
	}
}

func (p *pathParser) itemsOf(t pathTerm) pathItems {
	p.require(t.items != nil)
	return t.items
}

func (p *pathParser) testOf(t pathTerm) pathTest {
	p.require(t.test != nil)
	return t.test
}

func (p *pathParser) either() pathTerm { return p.joined("||", pathTrue, p.both) }
func (p *pathParser) both() pathTerm   { return p.joined("&&", pathFalse, p.predicate) }

func (p *pathParser) joined(symbol string, decisive pathTruth, operand func() pathTerm) pathTerm {
	term := operand()
	for p.accept(symbol) {
		term = pathTerm{test: joinTests(p.testOf(term), p.testOf(operand()), decisive)}
	}
	return term
}

var pathRelations = map[string]Relation{"==": Equal, "!=": Less | Greater, "<>": Less | Greater, "<": Less, "<=": Less | Equal, ">": Greater, ">=": Greater | Equal}

func (p *pathParser) predicate() pathTerm {
	if p.accept("!") {
		p.require(p.token == "(" || strings.EqualFold(p.token, "exists"))
		test := p.testOf(p.signed())
		return pathTerm{test: func(s *pathRun) pathTruth { return pathTrue - test(s) }}
	}
	left := p.sum()
	switch relation := pathRelations[p.token]; {
	case relation != 0:
		p.advance()
		return pathTerm{test: testPairs(p.itemsOf(left), p.itemsOf(p.sum()), relation.testJSON)}
	case p.accept("starts"):
		p.expect("with")
		return pathTerm{test: testPairs(p.itemsOf(left), p.itemsOf(p.primary()), testJSONStrings(strings.HasPrefix))}
	case p.accept("like_regex"):
		pattern := p.quoted(p.advance())
		matcher := p.matcher(pattern)
		return pathTerm{test: testPairs(p.itemsOf(left), constantItem(jsonbString(pattern)), testJSONStrings(func(s, _ string) bool { return matcher.Match(s) }))}
	}
	return left
}

func (p *pathParser) matcher(pattern string) *regex.Matcher {
	var flags string
	if p.accept("flag") {
		flags = p.quoted(p.advance())
	}
	has := func(flag string) bool { return strings.Contains(flags, flag) }
	if has("x") && !has("q") {
		sqlerr.Raise(sqlerr.Unsupported(`the flag "x" of like_regex`))
	}
	p.require(strings.Trim(flags, "ismxq") == "")
	compiled, err := regex.Compile(pattern, regex.Options{Postgres: true, IgnoreCase: has("i"), LineAnchors: has("m"), WithinLine: !has("s"), Literal: has("q")})
	if err != nil {
		sqlerr.Raise(err)
	}
	return compiled.NewMatcher()
}

func (p *pathParser) sum() pathTerm {
	return p.arithmetic(map[string]operator{"+": opAdd, "-": opSubtract}, p.product)
}

func (p *pathParser) product() pathTerm {
	return p.arithmetic(map[string]operator{"*": opMultiply, "/": opDivide, "%": opModulo}, p.signed)
}

func (p *pathParser) arithmetic(operators map[string]operator, operand func() pathTerm) pathTerm {
	for term := operand(); ; {
		op, ok := operators[p.token]
		if !ok {
			return term
		}
		symbol := p.advance()
		term = pathTerm{items: op.onItems(symbol, p.itemsOf(term), p.itemsOf(operand()))}
	}
}

func (p *pathParser) signed() pathTerm {
	if p.operators++; p.operators > maxPathOperators {
		sqlerr.Raise(sqlerr.New(sqlerr.StatementTooComplex, "a jsonpath has more than %d operands", maxPathOperators))
	}
	if p.token == "-" || p.token == "+" {
		sign := signStep(p.advance())
		return pathTerm{items: chainSteps(p.itemsOf(p.signed()), []pathStep{sign})}
	}
	term := p.primary()
	var steps []pathStep
	for step := p.step(); step != nil; step = p.step() {
		steps = append(steps, step)
	}
	switch {
	case steps == nil:
		return term
	case term.test != nil:
		term.items = truthOf(term.test)
	}
	return pathTerm{items: chainSteps(term.items, steps)}
}

func (p *pathParser) primary() pathTerm {
	var items pathItems
	switch token := p.token; {
	case p.accept("("):
		term := p.either()
		if p.expect(")"); !p.accept("is") {
			return term
		}
		p.expect("unknown")
		test := p.testOf(term)
		return pathTerm{test: func(s *pathRun) pathTruth { return truthIf(test(s) == pathUnknown) }}
	case p.accept("exists"):
		p.expect("(")
		test := testExists(p.itemsOf(p.sum()))
		p.expect(")")
		return pathTerm{test: test}
	case p.accept("$"):
		items = func(s *pathRun) error { return s.push(s.root) }
	case p.filters > 0 && p.accept("@"):
		items = func(s *pathRun) error { return s.push(s.current) }
	case p.subscripts > 0 && p.accept("last"):
		items = func(s *pathRun) error { return s.push(jsonbInt(s.last)) }
	case strings.HasPrefix(token, "$"):
		items = variableItem(p.name(p.advance()[1:]))
	case strings.HasPrefix(token, `"`):
		items = constantItem(jsonbString(p.quoted(p.advance())))
	default:
		value, err := column.ParseJSONB(token)
		p.require(err == nil)
		p.advance()
		items = constantItem(jsonb(value))
	}
	return pathTerm{items: items}
}

func (p *pathParser) quoted(token string) string {
	value, err := column.ParseJSONB(token)
	if err != nil && strings.HasPrefix(token, `"`) && len(token) > 1 {
		sqlerr.Raise(sqlerr.Unsupported("an escape in a jsonpath string that JSON does not have").WithHint(`Write a backslash as \\.`))
	}
	p.require(jsonb(value).Kind() == column.JSONString)
	return jsonb(value).Str()
}

func (p *pathParser) name(token string) string {
	if first, _ := utf8.DecodeRuneInString(token); unicode.IsLetter(first) || first == '_' {
		return token
	}
	return p.quoted(token)
}

// step returns nil if no accessor follows.
func (p *pathParser) step() pathStep {
	switch {
	case p.accept("["):
		return p.subscript()
	case p.accept("?"):
		p.filters++
		p.expect("(")
		test := p.testOf(p.either())
		p.expect(")")
		p.filters--
		return filterStep(test)
	case !p.accept("."):
		return nil
	case p.accept("*"):
		return unwrapping(everyField)
	case p.accept("**"):
		return p.descent()
	}
	name := p.name(p.advance())
	if !p.accept("(") {
		return fieldStep(name)
	}
	if name = strings.ToLower(name); name == "datetime" || name == "keyvalue" {
		sqlerr.Raise(sqlerr.Unsupported("the jsonpath method .%s()", name))
	}
	p.require(pathMethods[name] != nil && p.accept(")"))
	return pathMethods[name]
}

func (p *pathParser) subscript() pathStep {
	if p.accept("*") {
		p.expect("]")
		return everyElement
	}
	p.subscripts++
	var ranges [][2]pathItems
	for more := true; more; more = p.accept(",") {
		from := p.itemsOf(p.sum())
		to := from
		if p.accept("to") {
			to = p.itemsOf(p.sum())
		}
		ranges = append(ranges, [2]pathItems{from, to})
	}
	p.expect("]")
	p.subscripts--
	return subscriptStep(ranges)
}

func (p *pathParser) descent() pathStep {
	level := func() int {
		if p.accept("last") {
			return math.MaxInt
		}
		n, err := strconv.Atoi(p.advance())
		p.require(err == nil)
		return n
	}
	first, last := 0, math.MaxInt
	if p.accept("{") {
		first = level()
		if last = first; p.accept("to") {
			last = level()
		}
		p.expect("}")
	}
	return descentStep(first, last)
}
