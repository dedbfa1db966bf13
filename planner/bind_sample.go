package planner

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

var errNoSample = sqlerr.Unsupported("a sample of anything but a stored table, or TABLESAMPLE with FINAL")

// sample keeps each row with a given chance. Both methods pick row by row: by a
// hash of the row's identity and the seed, which is random unless it is given.
func (b *binder) sample(env environment, n *scan, relation *Relation, s *sql.Sample) error {
	if s.Method == "" {
		return b.sampleByKey(n, relation, s)
	}
	k := b.standalone(env, "TABLESAMPLE")
	percent, err := k.constantOf(s.Percent, column.TypeFloat64, "argument of TABLESAMPLE")
	if err != nil {
		return err
	}
	seed := column.ConstFloat(column.TypeFloat64, rand.Float64())
	if s.Seed == nil {
		b.singleUse, b.stability = true, fn.Volatile
		b.volatileCalls++
	} else if seed, err = k.constantOf(s.Seed, column.TypeFloat64, "argument of REPEATABLE"); err != nil {
		return err
	}
	switch {
	case b.triggered:
		return sqlerr.Unsupported("TABLESAMPLE in a materialized view")
	case !b.runsSubqueries() && (percent.IsNull(0) || seed.IsNull(0)):
		return nil
	case percent.IsNull(0) || !(percent.Float(0) >= 0 && percent.Float(0) <= 100):
		return errorAt(s.Percent, sqlerr.InvalidTablesampleArgument, "sample percentage must be between 0 and 100")
	case seed.IsNull(0):
		return errorAt(s.Seed, sqlerr.InvalidTablesampleRepeat, "TABLESAMPLE REPEATABLE parameter cannot be null")
	}
	const chances = 1 << 30
	hash := b.builtIn("cityHash64", b.addRowID(n), int64Const(int64(math.Float64bits(seed.Float(0)))))
	n.filters = []expr.Expr{b.builtIn("<", b.builtIn("%", hash, int64Const(chances)), int64Const(int64(percent.Float(0)/100*chances)))}
	return nil
}

// sampleByKey keeps the rows whose SAMPLE BY key lies in a share of its type's range.
// A size above 1 is a number of rows.
func (b *binder) sampleByKey(n *scan, relation *Relation, s *sql.Sample) error {
	if relation.SampleKey == nil {
		return errorAt(s, sqlerr.WrongObjectType, "table %q has no SAMPLE BY key", relation.Name).WithHint("TABLESAMPLE needs none.")
	}
	scalar, err := relation.SampleKey(b.ctx.Env)
	if err != nil {
		return err
	}
	key, one := b.adopt(scalar, n.columns), big.NewRat(1, 1)
	size, offset := ratio(s.Size), ratio(s.Offset)
	switch {
	case !key.Type().IsUnsigned():
		return errorAt(s, sqlerr.DatatypeMismatch, "a SAMPLE BY key must be an unsigned integer")
	case size == nil || offset == nil || size.Sign() < 0 || offset.Sign() < 0 || offset.Cmp(one) >= 0:
		return errorAt(s, sqlerr.InvalidTablesampleArgument, "SAMPLE takes a number such as 0.1, 1/10 or 10000, and an OFFSET below 1")
	case size.Cmp(one) > 0:
		size.Quo(size, big.NewRat(max(relation.Rows, 1), 1))
		b.singleUse, b.stability = true, max(b.stability, fn.Stable)
	case size.Sign() == 0:
		return nil
	}
	values := new(big.Int).Lsh(big.NewInt(1), 64)
	if _, largest := key.Type().IntRange(); key.Type().Kind != column.UInt64 {
		values.SetInt64(largest + 1)
	}
	bound := func(operator string, share *big.Rat) {
		if share.Sign() > 0 && share.Cmp(one) < 0 {
			value := new(big.Int).Mul(values, share.Num())
			limit := column.ConstInt(key.Type().WithNullable(false), int64(value.Quo(value, share.Denom()).Uint64()))
			n.filters = append(n.filters, b.builtIn(operator, key, &expr.Const{Value: limit}))
		}
	}
	bound(">=", offset)
	bound("<", size.Add(size, offset))
	return nil
}

// ratio reads a number or a quotient of two exactly. It returns 0 for no expression, and nil for any other.
func ratio(e sql.Expr) *big.Rat {
	switch e := e.(type) {
	case nil:
		return new(big.Rat)
	case *sql.Literal:
		// The bounds keep an exponent from making a huge number.
		if x, err := strconv.ParseFloat(e.Text, 64); err == nil && e.Kind != sql.String && len(e.Text) < 40 && (x > 1e-30 || e.Text == "0") {
			r, _ := new(big.Rat).SetString(e.Text)
			return r
		}
	case *sql.Operator:
		if e.Name == "/" {
			if x, y := ratio(e.Args[0]), ratio(e.Args[1]); x != nil && y != nil && y.Sign() != 0 {
				return x.Quo(x, y)
			}
		}
	}
	return nil
}
