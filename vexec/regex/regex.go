// Package regex matches regular expressions in RE2's syntax, or PostgreSQL's,
// against many short strings.
//
// Package regexp spends most of its time on such strings getting ready. Here a
// lazy DFA says whether there is a match, and a backtracker that knows literals
// and loops over a class says where. Both run the program that regexp/syntax
// compiles, and take time linear in the text, unless the pattern looks ahead or
// behind without bound or has back references. Given many strings, a sieve first
// finds those that hold what every match needs. A byte that is not UTF-8 reads as U+FFFD.
//
// A Pattern is immutable and may be shared. A Matcher belongs to one goroutine.
package regex

import (
	"errors"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/pgch/pgch/sqlerr"
)

// Options change what a pattern means.
type Options struct {
	// Postgres reads PostgreSQL's escapes and classes, and of the matches that
	// start first takes the one that PostgreSQL does.
	Postgres   bool
	IgnoreCase bool
	// LineAnchors makes ^ and $ match at each line, and WithinLine keeps . and [^x] from matching a newline.
	LineAnchors, WithinLine bool
	// Literal takes the pattern for plain text, and Expanded ignores its white space and # comments.
	Literal, Expanded bool
}

// Set applies PostgreSQL's option letters.
func (o *Options) Set(letters string) error {
	for _, letter := range letters {
		switch letter {
		case 'i', 'c':
			o.IgnoreCase = letter == 'i'
		case 'n', 'm', 's', 'p', 'w':
			o.LineAnchors, o.WithinLine = letter != 's' && letter != 'p', letter != 's' && letter != 'w'
		case 'x', 't':
			o.Expanded = letter == 'x'
		case 'q':
			o.Literal = true
		case 'b', 'e':
			return sqlerr.Unsupported("regular expression option %q", string(letter))
		default:
			return sqlerr.New(sqlerr.InvalidParameterValue, "invalid regular expression option: %q", string(letter))
		}
	}
	return nil
}

// preference chooses among the matches that start at the same place.
type preference uint8

const (
	first preference = iota // as Perl would find it
	longest
	shortest
)

// Limits on a pattern, which bound the cost of compiling it and of one character of text.
const (
	maxPatternBytes = 1 << 20
	maxInstructions = 100_000
	maxStudied      = 2000 // instructions
)

var errTooComplex = invalid(errors.New("it is too complex"))

// Pattern is a compiled regular expression.
type Pattern struct {
	prog     *syntax.Prog
	groups   int
	prefer   preference
	anchored bool
	// prefix starts every match, and if onlyPrefix is the whole of it.
	prefix     string
	onlyPrefix bool
	// tree is kept for its clues, unless it is large.
	tree *syntax.Regexp
	// word holds the characters that \b counts as part of a word, as pairs of bounds.
	word []rune

	constraints            []constraint
	ignoreCase, refersBack bool
	// endsBehind marks a look behind, which must end just where it is asked to.
	endsBehind bool
	// width bounds the bytes of a match.
	width int
}

// Compile reads a pattern. An error is a *sqlerr.Error.
func Compile(text string, opts Options) (*Pattern, error) {
	var constraints []constraint
	if opts.Postgres {
		var err error
		if text, constraints, err = fromPostgres(text, &opts); err != nil {
			return nil, err
		}
	}
	return compile(text, constraints, opts)
}

// compile reads RE2's syntax.
func compile(text string, constraints []constraint, opts Options) (*Pattern, error) {
	flags, word := syntax.Perl|syntax.DotNL, `\w`
	if opts.LineAnchors {
		flags &^= syntax.OneLine
	}
	if opts.WithinLine {
		flags &^= syntax.DotNL | syntax.ClassNL
	}
	if opts.IgnoreCase {
		flags |= syntax.FoldCase
	}
	if opts.Postgres {
		word = wordClass
	}
	if len(text) > maxPatternBytes {
		return nil, errTooComplex
	}
	tree, err := syntax.Parse(text, flags)
	if err != nil {
		return nil, invalid(err)
	}
	p := &Pattern{groups: tree.MaxCap(), constraints: constraints, ignoreCase: opts.IgnoreCase}
	if opts.Postgres {
		p.groups, p.prefer = numberGroups(tree), postgresPreference(tree)
		walk(tree, spreadReluctance)
	}
	tree = tree.Simplify()
	if p.prog, err = syntax.Compile(tree); err != nil {
		return nil, invalid(err)
	}
	if p.width = widthOf(tree, len(p.prog.Inst)); len(p.prog.Inst) <= maxStudied {
		p.tree = tree
	}
	for i := range constraints {
		c := &constraints[i]
		if p.refersBack = p.refersBack || c.group > 0; c.group == 0 {
			if c.pattern, err = compile(c.text, c.constraints, opts); err != nil {
				return nil, err
			}
			c.pattern.prefer, c.pattern.anchored, c.pattern.endsBehind = first, !c.behind, c.behind
		}
	}
	if len(p.prog.Inst) > maxInstructions {
		return nil, errTooComplex
	}
	p.anchored = p.prog.StartCond()&syntax.EmptyBeginText != 0
	p.prefix, p.onlyPrefix = p.prog.Prefix()
	if p.tests(syntax.EmptyWordBoundary | syntax.EmptyNoWordBoundary) {
		class, err := syntax.Parse(word, syntax.Perl)
		if err != nil {
			return nil, err
		}
		p.word = class.Rune
	}
	return p, nil
}

func invalid(err error) error {
	reason := err.Error()
	if e, ok := errors.AsType[*syntax.Error](err); ok {
		reason = e.Code.String()
	}
	return sqlerr.New(sqlerr.InvalidRegularExpression, "invalid regular expression: %s", reason)
}

// Groups is the number of capturing groups.
func (p *Pattern) Groups() int { return p.groups }

// TextPrefix returns a string, perhaps empty, that starts every text that matches.
func (p *Pattern) TextPrefix() string {
	start := p.prog.Inst[p.prog.Start]
	if !p.anchored || start.Op != syntax.InstEmptyWidth {
		return ""
	}
	prefix, _ := p.literalAt(start.Out, len(p.prog.Inst))
	return prefix
}

// literalAt returns up to limit characters that the program demands from pc on, and where it goes next.
func (p *Pattern) literalAt(pc uint32, limit int) (literal string, next uint32) {
	var text strings.Builder
	for ; limit > 0; limit-- {
		inst := &p.prog.Inst[pc]
		if inst.Op != syntax.InstRune1 || inst.Rune[0] == utf8.RuneError || !utf8.ValidRune(inst.Rune[0]) {
			break
		}
		text.WriteRune(inst.Rune[0])
		pc = inst.Out
	}
	return text.String(), pc
}

// tests reports whether the program has any of the given assertions.
func (p *Pattern) tests(ops syntax.EmptyOp) bool {
	for _, inst := range p.prog.Inst {
		if inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg)&ops != 0 {
			return true
		}
	}
	return false
}

// edge stands for the missing character at either end of a text.
const edge rune = -1

// standIn returns a character that assertions cannot tell from r.
func (p *Pattern) standIn(r rune) rune {
	word := syntax.Inst{Op: syntax.InstRune, Rune: p.word}
	switch {
	case r == edge || r == '\n':
		return r
	case word.MatchRune(r):
		return 'a'
	}
	return ' '
}

// reach calls visit for each instruction that reads a character or ends a
// match, and that pcs lead to when exactly the assertions in holds are true.
// It uses up pcs, and seen is scratch memory with an entry for each instruction.
func (p *Pattern) reach(pcs []uint32, holds syntax.EmptyOp, seen []bool, visit func(*syntax.Inst)) {
	clear(seen)
	for len(pcs) > 0 {
		pc := pcs[len(pcs)-1]
		if pcs = pcs[:len(pcs)-1]; seen[pc] {
			continue
		}
		seen[pc] = true
		switch inst := &p.prog.Inst[pc]; inst.Op {
		case syntax.InstAlt:
			pcs = append(pcs, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			pcs = append(pcs, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holds == 0 {
				pcs = append(pcs, inst.Out)
			}
		case syntax.InstFail:
		default:
			visit(inst)
		}
	}
}

// Matcher runs one Pattern, and builds each engine when it is first needed.
type Matcher struct {
	*Pattern
	dfa         *dfa
	backtracker *backtracker
	screen      screen
	runs        *runFinder
	resume      int // the next row that Each may visit
}

// NewMatcher returns a Matcher for one goroutine.
func (p *Pattern) NewMatcher() *Matcher { return &Matcher{Pattern: p} }

// Match reports whether the pattern matches anywhere in s. With a back reference
// or a look ahead or behind, it raises the error that Find would return.
func (m *Matcher) Match(s string) bool {
	if len(m.constraints) > 0 {
		at, err := m.Find(s, 0)
		if err != nil {
			sqlerr.Raise(err)
		}
		return at != nil
	}
	if m.prefix != "" {
		at := strings.Index(s, m.prefix)
		if at < 0 || m.onlyPrefix {
			return at >= 0
		}
		s = s[at:]
	}
	return m.automaton().match(s)
}

func (m *Matcher) automaton() *dfa {
	if m.dfa == nil {
		m.dfa = newDFA(m.Pattern)
	}
	return m.dfa
}

// MatchAll sets flags[i] to 1 if Match(rows[i]), and otherwise to 0.
func (m *Matcher) MatchAll(flags []uint32, rows []string) {
	clear(flags)
	passed := m.candidates(rows)
	unsure := passed[:0]
	for _, c := range passed {
		switch {
		case c.sure:
			flags[c.row] = 1
		case len(m.constraints) > 0:
			flags[c.row] = flag(m.Match(rows[c.row]))
		default:
			unsure = append(unsure, c)
		}
	}
	if len(unsure) > 0 {
		m.automaton().matchAll(flags, rows, unsure)
	}
}

// Find returns the first match that starts at or after the character at offset
// from, or nil. Elements 2n and 2n+1 are the bounds of group n, or -1; group 0
// is the match. They are valid until the next call. Find fails only if it would
// need more than about 100 MB of memory or, with back references, 16 million steps.
func (m *Matcher) Find(s string, from int) ([]int, error) {
	if m.backtracker == nil {
		m.backtracker = newBacktracker(m.Pattern)
	}
	return m.backtracker.find(s, from)
}
