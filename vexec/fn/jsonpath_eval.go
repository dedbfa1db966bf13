package fn

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// maxPathItems bounds the work and memory of one path on one value, since a short path can multiply its items.
const maxPathItems = 1 << 24

// pathRun is the state of a path on one value. Sequences are built on a stack.
type pathRun struct {
	root, current, variables jsonb
	last                     int
	strict                   bool
	// forgiving ignores a value of the wrong structure, as lax mode and all that follows .** do.
	forgiving bool

	stack  []jsonb
	pushed int
	// fatal is an error that no predicate turns into unknown.
	fatal error
}

type (
	// pathItems pushes a sequence.
	pathItems func(s *pathRun) error
	// pathStep pushes what an accessor makes of one item.
	pathStep func(s *pathRun, item jsonb) error
	pathTest func(s *pathRun) pathTruth
)

type pathTruth int

const (
	pathFalse pathTruth = iota
	pathUnknown
	pathTrue
)

func truthIf(holds bool) pathTruth { return pathTrue * pathTruth(flag(holds)) }

func jsonbString(s string) jsonb       { return jsonb(column.AppendJSONBString(nil, s)) }
func jsonbNumber(numeric string) jsonb { return jsonb(column.AppendJSONBNumber(nil, numeric)) }
func jsonbInt(n int) jsonb             { return jsonbNumber(column.NumericOfWide(column.WideOf(int64(n)), 0)) }

func (s *pathRun) push(item jsonb) error {
	if s.pushed++; s.pushed > maxPathItems && s.fatal == nil {
		s.fatal = sqlerr.New(sqlerr.ProgramLimitExceeded, "a jsonpath visits more than %d items of one value", maxPathItems)
	}
	s.stack = append(s.stack, item)
	return s.fatal
}

func (s *pathRun) pushMembers(d jsonb) (err error) {
	for _, member := range d.Members() {
		err = s.push(member)
	}
	return err
}

// mismatch returns the error for a value of the wrong structure, if that is one.
func (s *pathRun) mismatch(code sqlerr.Code, format string, args ...any) error {
	if s.forgiving {
		return nil
	}
	return sqlerr.New(code, format, args...)
}

func (s *pathRun) cut(size int) { s.stack = s.stack[:size] }

// apply replaces the items from start on with what a step makes of them.
func (s *pathRun) apply(step pathStep, start int) (err error) {
	end := len(s.stack)
	for i := start; i < end && err == nil; i++ {
		err = step(s, s.stack[i])
	}
	s.stack = slices.Delete(s.stack, start, end)
	return err
}

// operand pushes and returns a sequence, with its arrays unwrapped in lax mode.
func (s *pathRun) operand(items pathItems) ([]jsonb, error) {
	start := len(s.stack)
	err := items(s)
	if err == nil && !s.strict {
		err = s.apply(everyElement, start)
	}
	return s.stack[start:], err
}

// number sets d to a sequence that must be one number.
func (s *pathRun) number(d *decimal, items pathItems, code sqlerr.Code, what string) error {
	defer s.cut(len(s.stack))
	found, err := s.operand(items)
	if err != nil {
		return err
	}
	if len(found) != 1 || found[0].Kind() != column.JSONNumber {
		return sqlerr.New(code, "%s is not a single numeric value", what)
	}
	column.DecodeNumeric(d, found[0].Numeric())
	return nil
}

func constantItem(item jsonb) pathItems { return func(s *pathRun) error { return s.push(item) } }

func variableItem(name string) pathItems {
	return func(s *pathRun) error {
		value, ok := s.variables.Field(name)
		if !ok && s.variables != "" {
			s.fatal = sqlerr.New(sqlerr.UndefinedObject, `could not find jsonpath variable "%s"`, name)
		}
		return s.push(value.Trimmed())
	}
}

func truthOf(test pathTest) pathItems {
	return func(s *pathRun) error {
		return s.push([...]jsonb{column.JSONBFalse, column.JSONBNull, column.JSONBTrue}[test(s)])
	}
}

// chainSteps leaves, after an error, the items that came before it.
func chainSteps(first pathItems, steps []pathStep) pathItems {
	return func(s *pathRun) error {
		start, forgiving := len(s.stack), s.forgiving
		err := first(s)
		for _, step := range steps {
			err = cmp.Or(s.apply(step, start), err)
		}
		s.forgiving = forgiving
		return err
	}
}

// unwrapping applies a step to the elements of an array in lax mode.
func unwrapping(step pathStep) pathStep {
	return func(s *pathRun, item jsonb) error {
		if s.strict || item.Kind() != column.JSONArray {
			return step(s, item)
		}
		for _, element := range item.Members() {
			if err := step(s, element); err != nil {
				return err
			}
		}
		return nil
	}
}

func fieldStep(name string) pathStep {
	return unwrapping(func(s *pathRun, item jsonb) error {
		if value, ok := item.Field(name); ok {
			return s.push(value)
		}
		return s.mismatch(sqlerr.SQLJSONMemberNotFound, `JSON value does not contain key "%s"`, name)
	})
}

func everyField(s *pathRun, item jsonb) error {
	if item.Kind() != column.JSONObject {
		return s.mismatch(sqlerr.SQLJSONObjectNotFound, "jsonpath wildcard member accessor can only be applied to an object")
	}
	return s.pushMembers(item)
}

func everyElement(s *pathRun, item jsonb) error {
	switch {
	case item.Kind() == column.JSONArray:
		return s.pushMembers(item)
	case !s.strict:
		return s.push(item)
	}
	return s.mismatch(sqlerr.SQLJSONArrayNotFound, "jsonpath array accessor can only be applied to an array")
}

func subscriptStep(ranges [][2]pathItems) pathStep {
	return func(s *pathRun, item jsonb) error {
		start, outer := len(s.stack), s.last
		if err := everyElement(s, item); err != nil || s.strict && item.Kind() != column.JSONArray {
			return err
		}
		size := len(s.stack) - start
		defer func() { s.stack, s.last = slices.Delete(s.stack, start, start+size), outer }()
		s.last = size - 1
		for _, limits := range ranges {
			from, errFrom := s.index(limits[0])
			to, errTo := s.index(limits[1])
			err := cmp.Or(errFrom, errTo)
			if err == nil && (from < 0 || from > to || to >= size) {
				err = s.mismatch(sqlerr.InvalidSQLJSONSubscript, "jsonpath array subscript is out of bounds")
			}
			for i := max(from, 0); i <= min(to, size-1) && err == nil; i++ {
				err = s.push(s.stack[start+i])
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

func (s *pathRun) index(items pathItems) (int, error) {
	var d decimal
	if err := s.number(&d, items, sqlerr.InvalidSQLJSONSubscript, "jsonpath array subscript"); err != nil {
		return 0, err
	}
	roundNumeric(&d, 0, towardZero)
	i, err := d.Int64()
	if err != nil || i != int64(int32(i)) {
		return 0, sqlerr.New(sqlerr.InvalidSQLJSONSubscript, "jsonpath array subscript is out of integer range")
	}
	return int(i), nil
}

// descentStep gives what lies from first to last levels down. If first is the last level, it gives the scalars.
func descentStep(first, last int) pathStep {
	var descend func(s *pathRun, item jsonb, level int) error
	descend = func(s *pathRun, item jsonb, level int) error {
		if level >= first || first == math.MaxInt && level > 0 && item.Kind().IsScalar() {
			if err := s.push(item); err != nil {
				return err
			}
		}
		for _, member := range item.Members() {
			if level == last || descend(s, member, level+1) != nil {
				break
			}
		}
		return s.fatal
	}
	return func(s *pathRun, item jsonb) error {
		s.forgiving = true
		return descend(s, item, 0)
	}
}

func filterStep(test pathTest) pathStep {
	return unwrapping(func(s *pathRun, item jsonb) error {
		outer := s.current
		s.current = item
		truth := test(s)
		if s.current = outer; truth != pathTrue {
			return s.fatal
		}
		return s.push(item)
	})
}

func numberStep(code sqlerr.Code, what string, change func(*decimal)) pathStep {
	return unwrapping(func(s *pathRun, item jsonb) error {
		if item.Kind() != column.JSONNumber {
			return sqlerr.New(code, "jsonpath %s can only be applied to a numeric value", what)
		}
		var d decimal
		column.DecodeNumeric(&d, item.Numeric())
		change(&d)
		return s.push(jsonbNumber(column.EncodeNumeric(&d)))
	})
}

func signStep(symbol string) pathStep {
	return numberStep(sqlerr.SQLJSONNumberNotFound, "unary operator "+symbol, func(d *decimal) { d.Negative = d.Negative != (symbol == "-") })
}

var pathMethods = map[string]pathStep{
	"abs":     numberStep(sqlerr.NonNumericSQLJSONItem, "item method .abs()", func(d *decimal) { d.Abs(d) }),
	"floor":   numberStep(sqlerr.NonNumericSQLJSONItem, "item method .floor()", func(d *decimal) { roundNumeric(d, 0, downward) }),
	"ceiling": numberStep(sqlerr.NonNumericSQLJSONItem, "item method .ceiling()", func(d *decimal) { roundNumeric(d, 0, upward) }),
	"type":    func(s *pathRun, item jsonb) error { return s.push(jsonbString(item.Kind().String())) },
	"size": func(s *pathRun, item jsonb) error {
		switch {
		case item.Kind() == column.JSONArray:
			return s.push(jsonbInt(item.Len()))
		case !s.strict:
			return s.push(jsonbInt(1))
		}
		return s.mismatch(sqlerr.SQLJSONArrayNotFound, "jsonpath item method .size() can only be applied to an array")
	},
	"double": unwrapping(func(s *pathRun, item jsonb) error {
		const floatDigits = 15
		text := string(item.AppendText(nil))
		if item.Kind() == column.JSONString {
			text = strings.TrimSpace(item.Str())
		}
		x, err := strconv.ParseFloat(text, 64)
		switch {
		case err != nil || math.IsInf(x, 0) || math.IsNaN(x):
			return sqlerr.New(sqlerr.NonNumericSQLJSONItem, "argument of jsonpath item method .double() is not a double precision number")
		case item.Kind() == column.JSONString:
			item = jsonbNumber(column.EncodeNumeric(decimalOfFloat(x, floatDigits, 64)))
		}
		return s.push(item)
	}),
}

func (op operator) onItems(symbol string, left, right pathItems) pathItems {
	what := "an operand of jsonpath operator " + symbol
	return func(s *pathRun) error {
		var x, y, z decimal
		if err := cmp.Or(s.number(&x, left, sqlerr.SingletonSQLJSONItemRequired, what), s.number(&y, right, sqlerr.SingletonSQLJSONItemRequired, what)); err != nil {
			return err
		}
		if err := op.applyNumeric(&z, &x, &y); err != nil {
			return err
		}
		return s.push(jsonbNumber(column.EncodeNumeric(&z)))
	}
}

func joinTests(left, right pathTest, decisive pathTruth) pathTest {
	return func(s *pathRun) pathTruth {
		first := left(s)
		if first == decisive {
			return first
		}
		if second := right(s); second != pathTrue-decisive {
			return second
		}
		return first
	}
}

// exists is true in lax mode if an item comes before an error.
func (s *pathRun) exists(items pathItems) (pathTruth, error) {
	start := len(s.stack)
	defer s.cut(start)
	if err := items(s); err != nil && (s.strict || len(s.stack) == start) {
		return pathUnknown, err
	}
	return truthIf(len(s.stack) > start), nil
}

func testExists(items pathItems) pathTest {
	return func(s *pathRun) pathTruth {
		truth, _ := s.exists(items)
		return truth
	}
}

// testPairs is true if some pair of items is. In strict mode, an unknown pair makes it unknown even so.
func testPairs(left, right pathItems, test func(a, b jsonb) pathTruth) pathTest {
	return func(s *pathRun) pathTruth {
		defer s.cut(len(s.stack))
		lefts, errLeft := s.operand(left)
		rights, errRight := s.operand(right)
		if s.pushed += len(lefts) * len(rights); errLeft != nil || errRight != nil || s.push("") != nil {
			return pathUnknown
		}
		truth := pathFalse
		for _, a := range lefts {
			for _, b := range rights {
				pair := test(a, b)
				if truth = max(truth, pair); pair == pathUnknown && s.strict {
					return pair
				}
			}
		}
		return truth
	}
}

func (r Relation) testJSON(a, b jsonb) pathTruth {
	switch {
	case a.Kind() != b.Kind() && (a == column.JSONBNull || b == column.JSONBNull):
		return truthIf(r == Less|Greater)
	case a.Kind() != b.Kind() || !a.Kind().IsScalar():
		return pathUnknown
	}
	return truthIf(r.testStrings(string(a.Canonical()), string(b.Canonical())) == 1)
}

func testJSONStrings(test func(a, b string) bool) func(a, b jsonb) pathTruth {
	return func(a, b jsonb) pathTruth {
		if a.Kind() != column.JSONString || b.Kind() != column.JSONString {
			return pathUnknown
		}
		return truthIf(test(a.Str(), b.Str()))
	}
}
