package agg

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgch/pgch/column"
)

// These aggregates are statistical tests, and measures of association.

func init() {
	for _, f := range []struct {
		name, description string
		welch             bool
	}{
		{"studentTTest", "Student's t-test of equal means", false},
		{"welchTTest", "Welch's t-test of equal means, whatever the variances", true},
	} {
		register(Function{
			Name: f.name, maxParams: 1, Signature: f.name + "[(confidence)](number, sample 0 or 1)",
			Description: f.description + ": a tuple of the statistic, the p-value and, given a confidence, the bounds of the difference.",
			Example:     "round(" + f.name + "(x, x % 2).1 * 3)", Answer: "-2",
			bind: func(r *request) (*binding, error) { return bindTTest(r, f.welch) },
		})
	}
	register(Function{
		Name: "studentTTestOneSample", Signature: "studentTTestOneSample(number, mean)",
		Description: "Student's t-test that the numbers have a constant mean: a tuple of the statistic and the p-value.",
		Example:     "studentTTestOneSample(x, 3)", Answer: "(0,1)",
		bind: func(r *request) (*binding, error) { return bindTest(r, oneSampleTest, "t_statistic", "p_value"), nil },
	})
	register(Function{
		Name: "meanZTest", maxParams: 3, Signature: "meanZTest(variance 0, variance 1, confidence)(number, sample 0 or 1)",
		Description: "The z-test of equal means: a tuple of the statistic, the p-value and the bounds of the difference.",
		Example:     "meanZTest(1, 1, 0.9)(x, x % 2).1", Answer: "-2", bind: bindZTest,
	})
	register(Function{
		Name: "analysisOfVariance", Aliases: []string{"anova"}, Signature: "analysisOfVariance(number, sample)",
		Description: "The one-way test that samples have equal means: a tuple of the F statistic and the p-value.",
		Example:     "round(anova(x, x % 2).1 * 9)", Answer: "4",
		bind: func(r *request) (*binding, error) {
			return bindTest(r, varianceAnalysis, "f_statistic", "p_value"), nil
		},
	})
	register(Function{
		Name: "mannWhitneyUTest", maxParams: 2, textParams: true,
		Signature:   "mannWhitneyUTest[('two-sided', 'greater' or 'less'[, continuity correction])](number, sample 0 or 1)",
		Description: "The Mann-Whitney rank test: a tuple of the U statistic and the p-value.",
		Example:     "mannWhitneyUTest(x, x % 2).1", Answer: "2", bind: bindRankTest,
	})
	register(Function{
		Name: "rankCorr", Signature: "rankCorr(x, y)", Description: "Spearman's rank correlation.", Example: "rankCorr(x, x * x)", Answer: "1",
		bind: func(r *request) (*binding, error) { return bindTest(r, rankCorrelation), nil },
	})
	for _, f := range []struct {
		name, description, answer string
		measure                   func(t *crossTable) float64
	}{
		{"cramersV", "Cramér's V", "100", (*crossTable).cramersV},
		{"cramersVBiasCorrected", "Cramér's V with Bergsma's correction", "71", (*crossTable).correctedV},
		{"contingency", "Pearson's contingency coefficient", "71", func(t *crossTable) float64 { return math.Sqrt(t.phi2 / (1 + t.phi2)) }},
		{"theilsU", "Theil's U, the share of x's entropy that y explains", "67", func(t *crossTable) float64 { return t.information / t.entropy }},
	} {
		finish := func(dst *column.Vector, entries []entry) error {
			if len(entries) == 0 {
				dst.PushNull()
			} else {
				dst.PushFloat(f.measure(newCrossTable(entries)))
			}
			return nil
		}
		register(Function{
			Name: f.name, Signature: f.name + "(x, y)", Description: f.description + ": how closely two columns of any type are associated, from 0 to 1.",
			Example: "round(100 * " + f.name + "(x, x % 2))", Answer: f.answer,
			bind: func(r *request) (*binding, error) {
				if len(r.args) != 2 {
					return nil, nil
				}
				b := bindRowTally(r.values(), column.TypeFloat64, tallySpec{counted: true, finish: finish})
				b.ifEmpty = nan(b.result)
				return b, nil
			},
		})
	}
}

// bindTest binds a function of all pairs of floats. It gives a tuple with the given names, or one float if there are none.
func bindTest(r *request, test func(xs, ys []float64) []float64, names ...string) *binding {
	b := &binding{args: r.floats(2), result: floatTuple(names...), neverNull: true, anyOrder: true}
	if b.args == nil {
		return nil
	}
	if len(names) == 0 {
		b.result = column.TypeFloat64
	}
	b.finish = groupByGroup(func(dst *column.Vector, rows []*column.Vector) error {
		if results := test(rows[0].Floats[:rows[0].Len], rows[1].Floats[:rows[1].Len]); len(names) == 0 {
			dst.PushFloat(results[0])
		} else {
			pushFloatTuple(dst, results[:len(names)]...)
		}
		return nil
	})
	return b
}

func (m moments) mean() float64 { return m.sum / float64(m.n) }

func twoSamples(values, samples []float64) (both [2]moments) {
	for i, x := range values {
		both[flag(samples[i] != 0)].add(x)
	}
	return both
}

func checkConfidence(level float64) error {
	if !(level > 0 && level < 1) {
		return badParam("the confidence must be between 0 and 1, not %v", level)
	}
	return nil
}

func bindTTest(r *request, welch bool) (b *binding, err error) {
	names, confidence := []string{"t_statistic", "p_value"}, paramsOf[float64](r.params)
	if len(confidence) > 0 {
		names, err = append(names, "confidence_interval_low", "confidence_interval_high"), checkConfidence(confidence[0])
	}
	return bindTest(r, func(values, samples []float64) []float64 {
		s := twoSamples(values, samples)
		n, m := float64(s[0].n), float64(s[1].n)
		freedom := n + m - 2
		variance := (s[0].deviations + s[1].deviations) / freedom * (1/n + 1/m)
		a, b := s[0].deviations/(n-1)/n, s[1].deviations/(m-1)/m
		if welch {
			variance, freedom = a+b, (a+b)*(a+b)/(a*a/(n-1)+b*b/(m-1))
		}
		difference, margin := s[0].mean()-s[1].mean(), 0.0
		t := difference / math.Sqrt(variance)
		if math.IsInf(t, 0) {
			t = math.NaN()
		}
		if len(confidence) > 0 {
			// ClickHouse never pools the variances here.
			margin = math.Sqrt(a+b) * criticalValue(func(t float64) float64 { return beyondT(t, freedom) }, 1-confidence[0])
		}
		return []float64{t, beyondT(t, freedom), difference - margin, difference + margin}
	}, names...), err
}

func oneSampleTest(values, means []float64) []float64 {
	var m moments
	for i, x := range values {
		m.add(x - means[i])
	}
	n := float64(m.n)
	t := m.mean() / math.Sqrt(m.deviations/(n-1)/n)
	return []float64{t, beyondT(t, n-1)}
}

func bindZTest(r *request) (*binding, error) {
	params := paramsOf[float64](r.params)
	if len(params) != 3 || !(params[0] >= 0 && params[1] >= 0) {
		return nil, badParam("meanZTest needs two variances and a confidence")
	}
	critical := criticalValue(beyondNormal, 1-params[2])
	return bindTest(r, func(values, samples []float64) []float64 {
		s := twoSamples(values, samples)
		difference, spread := s[0].mean()-s[1].mean(), math.Sqrt(params[0]/float64(s[0].n)+params[1]/float64(s[1].n))
		return []float64{difference / spread, beyondNormal(difference / spread), difference - critical*spread, difference + critical*spread}
	}, "z_statistic", "p_value", "confidence_interval_low", "confidence_interval_high"), checkConfidence(params[2])
}

func varianceAnalysis(values, samples []float64) []float64 {
	var all moments
	var each []moments
	places := map[float64]int{}
	for i, x := range values {
		place, ok := places[samples[i]]
		if !ok {
			place, places[samples[i]], each = len(each), len(each), append(each, moments{})
		}
		all.add(x)
		each[place].add(x)
	}
	var among, within float64
	for _, m := range each {
		among, within = among+float64(m.n)*math.Pow(m.mean()-all.mean(), 2), within+m.deviations
	}
	a, b := float64(len(each)-1), float64(len(values)-len(each))
	f := among / a / (within / b)
	return []float64{f, incompleteBeta(b/(b+a*f), b/2, a/2)}
}

// ranksOf gives equal values the mean of their ranks. ties is the sum of t³ - t over the runs of t equal values.
func ranksOf(values []float64) (ranks []float64, ties float64) {
	sorted := ascending(nil, len(values))
	slices.SortFunc(sorted, func(a, b uint32) int { return cmp.Compare(values[a], values[b]) })
	ranks = make([]float64, len(values))
	for lo, hi := 0, 0; lo < len(sorted); lo = hi {
		for hi < len(sorted) && cmp.Compare(values[sorted[hi]], values[sorted[lo]]) == 0 {
			hi++
		}
		for _, row := range sorted[lo:hi] {
			ranks[row] = float64(lo+hi+1) / 2
		}
		ties += math.Pow(float64(hi-lo), 3) - float64(hi-lo)
	}
	return ranks, ties
}

func rankCorrelation(xs, ys []float64) []float64 {
	xs, _ = ranksOf(xs)
	ys, _ = ranksOf(ys)
	n, squares := float64(len(xs)), 0.0
	for i, x := range xs {
		squares += (x - ys[i]) * (x - ys[i])
	}
	return []float64{1 - 6*squares/(n*(n*n-1))}
}

func bindRankTest(r *request) (*binding, error) {
	alternative := append(paramsOf[string](r.params), "two-sided")[0]
	correction := 0.5 * float64(flag(append(paramsOf[float64](r.params), 1)[0] != 0))
	if !slices.Contains([]string{"two-sided", "greater", "less"}, alternative) {
		return nil, badParam("the alternative must be 'two-sided', 'greater' or 'less'")
	}
	return bindTest(r, func(values, samples []float64) []float64 {
		ranks, ties := ranksOf(values)
		s := twoSamples(ranks, samples)
		n, m := float64(s[0].n), float64(s[1].n)
		u := s[0].sum - n*(n+1)/2
		spread := math.Sqrt((1 - ties/(math.Pow(n+m, 3)-n-m)) * n * m * (n + m + 1) / 12)
		switch excess := u - n*m/2; alternative {
		case "greater":
			return []float64{u, aboveNormal((excess - correction) / spread)}
		case "less":
			return []float64{u, aboveNormal((-excess - correction) / spread)}
		default:
			return []float64{u, beyondNormal((math.Abs(excess) - correction) / spread)}
		}
	}, "u_statistic", "p_value"), nil
}

// crossTable sums up how often each pair of values occurs.
type crossTable struct {
	total, xs, ys float64 // the rows, and the distinct values of each side
	// phi2 is chi squared for one row. information is what the sides share, and entropy all of x's.
	phi2, information, entropy float64
}

func newCrossTable(pairs []entry) *crossTable {
	sortByCell(pairs)
	sides := func(e entry) (x, y string) {
		cells := column.Cells(column.StringOfCell(e.cell))
		x = cells.Next()
		return x, string(cells)
	}
	xs, ys := map[string]float64{}, map[string]float64{}
	for _, e := range pairs {
		x, y := sides(e)
		xs[x], ys[y] = xs[x]+float64(e.count), ys[y]+float64(e.count)
	}
	t := &crossTable{total: totalCount(pairs), xs: float64(len(xs)), ys: float64(len(ys))}
	for _, e := range pairs {
		x, y := sides(e)
		n := float64(e.count)
		t.phi2 += n * n / (xs[x] * ys[y])
		t.information += n * math.Log(n*t.total/(xs[x]*ys[y]))
		t.entropy -= n * math.Log(xs[x]/t.total)
	}
	t.phi2 = max(t.phi2-1, 0)
	return t
}

func (t *crossTable) cramersV() float64 { return math.Sqrt(t.phi2 / (min(t.xs, t.ys) - 1)) }

func (t *crossTable) correctedV() float64 {
	corrected := func(k float64) float64 { return k - (k-1)*(k-1)/(t.total-1) }
	return math.Sqrt(max(0, t.phi2-(t.xs-1)*(t.ys-1)/(t.total-1)) / (min(corrected(t.xs), corrected(t.ys)) - 1))
}
