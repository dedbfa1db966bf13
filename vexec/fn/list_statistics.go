package fn

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	const scored, weighted = "[0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1]", "['a', 'b'], ['a', 'c'], [1, 2], [3, 2]"
	registerFamily(arraysCategory,
		Function{Name: "arrayROCAUC", Aliases: []string{"arrayAUC"}, Signature: "arrayROCAUC(scores, labels [, scale])",
			Description: "The area under the receiver operating characteristic curve. A label above 0 is positive.",
			Example:     "arrayROCAUC(" + scored + ")", Answer: "0.75", Bind: bindROCArea},
		Function{Name: "arrayAUCPR", Aliases: []string{"arrayPRAUC"}, Signature: "arrayAUCPR(scores, labels)", Description: "The area under the precision-recall curve.",
			Example: "round(arrayAUCPR(" + scored + "), 2)", Answer: "0.83", Bind: ofScores(column.TypeFloat64, pushPrecisionArea)},
		Function{Name: "arrayNormalizedGini", Signature: "arrayNormalizedGini(predicted, labels)",
			Description: "The Gini coefficients of the predictions and of the labels, and their ratio.",
			Example:     "arrayNormalizedGini([2, 1], [1, 0])", Answer: "(0.25,0.25,1)", Bind: ofScores(column.TupleOf(column.TypeFloat64, column.TypeFloat64, column.TypeFloat64), pushGini)},
		Function{Name: "arrayAutocorrelation", Signature: "arrayAutocorrelation(array [, lags])", Description: "The autocorrelation at each lag from 0.",
			Example: "arrayAutocorrelation([1, 2, 3])", Answer: "{1,0,-0.5}", Bind: bindAutocorrelation},
		Function{Name: "arrayLevenshteinDistance", Signature: "arrayLevenshteinDistance(from, to)", Description: "The fewest insertions, deletions and replacements that turn one array into the other.",
			Example: "arrayLevenshteinDistance([1, 2, 4], [1, 3])", Answer: "2", Bind: bindEditDistance(column.TypeUInt32, 2, false)},
		Function{Name: "arrayLevenshteinDistanceWeighted", Signature: "arrayLevenshteinDistanceWeighted(from, to, from_weights, to_weights)",
			Description: "The least total weight of the elements that must be deleted and inserted.",
			Example:     "arrayLevenshteinDistanceWeighted(" + weighted + ")", Answer: "4", Bind: bindEditDistance(column.TypeFloat64, 4, false)},
		Function{Name: "arraySimilarity", Signature: "arraySimilarity(from, to, from_weights, to_weights)", Description: "1 minus the weighted distance over the total weight.",
			Example: "arraySimilarity(" + weighted + ")", Answer: "0.5", Bind: bindEditDistance(column.TypeFloat64, 4, true)})
}

var floatList = column.ListOf(column.TypeFloat64)

func holdsNumbers(arg Arg) bool { return isArray(arg) && asFloat(arg.Type.Elem) != nil }

// floatsOf decodes an array of floats into scratch.
func floatsOf(scratch *column.Vector, array string) ([]float64, error) {
	scratch.MakeZeros(column.TypeFloat64, 0)
	if scratch.PushCells(column.ArrayCells(array)); scratch.HasNulls() {
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "the array must not contain NULLs")
	}
	return scratch.Floats[:scratch.Len], nil
}

// sample is a score and the label that it predicts.
type sample struct{ score, label float64 }

func sortByScore(samples []sample) {
	slices.SortStableFunc(samples, func(a, b sample) int { return cmp.Compare(b.score, a.score) })
}

// ofScores returns the Bind of a function of two arrays of numbers. push gets the samples by descending score.
func ofScores(result *column.Type, push func(dst *column.Vector, samples []sample) error) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		if len(args) != 2 || !all(args, holdsNumbers) {
			return nil, nil
		}
		return pushValues(result, func() rowPusher {
			var scratch [2]column.Vector
			var samples []sample
			return func(dst *column.Vector, args []*column.Vector, row int) error {
				scores, err := floatsOf(&scratch[0], args[0].Strings[row])
				labels, labelsErr := floatsOf(&scratch[1], args[1].Strings[row])
				if err != nil || labelsErr != nil || len(scores) != len(labels) {
					return cmp.Or(err, labelsErr, errUnequalLengths())
				}
				samples = samples[:0]
				for i, score := range scores {
					samples = append(samples, sample{score, labels[i]})
				}
				sortByScore(samples)
				return push(dst, samples)
			}
		}, floatList, floatList), nil
	}
}

// eachThreshold calls visit with the true and false positives so far, after each run of equal scores. It returns their totals.
func eachThreshold(samples []sample, visit func(hits, misses float64)) (hits, misses float64) {
	for i, s := range samples {
		if s.label > 0 {
			hits++
		} else {
			misses++
		}
		if i+1 == len(samples) || samples[i+1].score != s.score {
			visit(hits, misses)
		}
	}
	return hits, misses
}

func bindROCArea(env *Env, args []Arg) (*Call, error) {
	scales := true
	if len(args) == 3 {
		if !args[2].known() || asCondition(args[2].Type) != args[2].Type {
			return nil, notConstant("scale")
		}
		scales = args[2].Const.Int(0) != 0
	} else if len(args) != 2 {
		return nil, nil
	}
	call, err := ofScores(column.TypeFloat64, func(dst *column.Vector, samples []sample) error {
		var area, lastHits, lastMisses float64
		hits, misses := eachThreshold(samples, func(hits, misses float64) {
			area, lastHits, lastMisses = area+(misses-lastMisses)*(hits+lastHits)/2, hits, misses
		})
		if scales {
			area /= hits * misses
		}
		dst.PushFloat(area)
		return nil
	})(env, args[:2])
	if call == nil {
		return nil, err
	}
	return call.ignoring(args[2:]...), nil
}

func pushPrecisionArea(dst *column.Vector, samples []sample) error {
	var area, lastHits float64
	hits, _ := eachThreshold(samples, func(hits, misses float64) {
		area, lastHits = area+(hits-lastHits)*hits/(hits+misses), hits
	})
	dst.PushFloat(area / max(hits, 1))
	return nil
}

func pushGini(dst *column.Vector, samples []sample) error {
	var total float64
	for _, s := range samples {
		total += s.label
	}
	if total == 0 {
		return sqlerr.New(sqlerr.InvalidParameterValue, "the labels must not sum to 0")
	}
	gini := func() float64 {
		var sum, shares float64
		for _, s := range samples {
			sum += s.label
			shares += sum / total
		}
		n := float64(len(samples))
		return (shares - (n+1)/2) / n
	}
	predicted := gini()
	for i := range samples {
		samples[i].score = samples[i].label
	}
	sortByScore(samples)
	best := gini()
	fields := column.Vector{Type: column.TypeFloat64, Len: 3, Floats: []float64{predicted, best, predicted / best}}
	dst.PushString(string(column.AppendCells(nil, &fields, 0, fields.Len)))
	return nil
}

// checkSteps refuses a quadratic computation that would run for more than a few seconds, since no cancel reaches into one row.
func checkSteps(a, b int) error {
	const most = 1 << 30
	if a*b > most {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "the arrays are too long: %d times %d is more than %d", a, b, most)
	}
	return nil
}

func bindAutocorrelation(_ *Env, args []Arg) (*Call, error) {
	types := listAndIntegers(args, 0, 1)
	if types == nil || !holdsNumbers(args[0]) {
		return nil, nil
	}
	types[0] = floatList
	return writeValues(floatList, func() rowWriter {
		var scratch, out column.Vector
		return func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
			xs, err := floatsOf(&scratch, args[0].Strings[row])
			lags := len(xs)
			if len(args) > 1 {
				lags = max(min(lags, int(args[1].Ints[row])), 0)
			}
			if err = cmp.Or(err, checkSteps(lags, len(xs))); err != nil {
				return nil, err
			}
			mean := sumFloats(xs) / float64(len(xs))
			covariance := func(lag int) (sum float64) {
				for i, x := range xs[lag:] {
					sum += (x - mean) * (xs[i] - mean)
				}
				return sum
			}
			variance := covariance(0)
			for lag := range out.MakeFloats(column.TypeFloat64, lags) {
				out.Floats[lag] = covariance(lag) / variance
			}
			return column.EndList(column.AppendCells(dst, &out, 0, lags), lags), nil
		}
	}, types...), nil
}

func sumFloats(xs []float64) (sum float64) {
	for _, x := range xs {
		sum += x
	}
	return sum
}

// editor finds edit distances. Without weights every edit costs 1, and with them a replacement is a deletion and an insertion.
type editor struct {
	cells   [2][]string
	weights [2][]float64
	scratch [2]column.Vector
	costs   []float64
}

func (e *editor) distance(weighted bool) float64 {
	weight := func(side, i int) float64 {
		if weighted {
			return e.weights[side][i]
		}
		return 1
	}
	e.costs = append(e.costs[:0], 0)
	for j := range e.cells[1] {
		e.costs = append(e.costs, e.costs[j]+weight(1, j))
	}
	for i, from := range e.cells[0] {
		diagonal := e.costs[0]
		e.costs[0] += weight(0, i)
		for j, to := range e.cells[1] {
			if from != to && weighted {
				diagonal = math.Inf(1)
			} else if from != to {
				diagonal++
			}
			diagonal, e.costs[j+1] = e.costs[j+1], min(diagonal, e.costs[j]+weight(1, j), e.costs[j+1]+weight(0, i))
		}
	}
	return e.costs[len(e.costs)-1]
}

func bindEditDistance(result *column.Type, count int, similarity bool) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) != count || !all(args[2:], holdsNumbers) {
			return nil, nil
		}
		t, err := commonList(env, args[:2])
		if t == nil || !Ordered(t) {
			return nil, err
		}
		weighted := count > 2
		return pushValues(result, func() rowPusher {
			var e editor
			return func(dst *column.Vector, args []*column.Vector, row int) (err error) {
				for side := range e.cells {
					if e.cells[side] = column.ArrayCells(args[count+side].Strings[row]).Split(e.cells[side][:0]); !weighted {
						continue
					}
					if e.weights[side], err = floatsOf(&e.scratch[side], args[2+side].Strings[row]); err != nil || len(e.weights[side]) != len(e.cells[side]) {
						return cmp.Or(err, errUnequalLengths())
					}
				}
				if err := checkSteps(len(e.cells[0]), len(e.cells[1])); err != nil {
					return err
				}
				switch distance, total := e.distance(weighted), sumFloats(e.weights[0])+sumFloats(e.weights[1]); {
				case !weighted:
					dst.PushInt(int64(distance))
				case !similarity:
					dst.PushFloat(distance)
				case total == 0:
					dst.PushFloat(1)
				default:
					dst.PushFloat(1 - distance/total)
				}
				return nil
			}
		}, []*column.Type{t, t, floatList, floatList}[:count]...).withCanonical(), nil
	}
}
