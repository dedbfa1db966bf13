//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
)

// others is what pgch is compared with. "before" is pgch in the baseline.
var others = []string{"clickhouse", "duckdb", "postgres", "pgch-1", "before"}

// measure is one figure for each engine. Lower is better in every unit.
type measure struct {
	// Group is empty for work that is not reported.
	Group, Workload, Name, Unit string
	Values                      map[string]float64
	Fault                       string `json:",omitempty"`
}

// ratio is another's figure over pgch's, or 0 if one is missing. A millisecond is added
// to both sides of a query, so that noise in the quickest cannot carry a mean.
func (m measure) ratio(other string) float64 {
	theirs, ours := m.Values[other], m.Values["pgch"]
	if theirs == 0 || ours == 0 {
		return 0
	}
	if m.Unit == "ms" {
		theirs, ours = theirs+1, ours+1
	}
	return theirs / ours
}

type report struct {
	measures, baseline []measure
	muted              bool
}

func (r *report) readBaseline(file string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, &r.baseline)
}

func (r *report) add(m measure) {
	if r.muted || m.Group == "" || len(m.Values) == 0 && m.Fault == "" {
		return
	}
	for _, old := range r.baseline {
		if old.Group == m.Group && old.Workload == m.Workload && old.Name == m.Name {
			m.Values["before"] = old.Values["pgch"]
		}
	}
	r.measures = append(r.measures, m)
	fmt.Printf("%-18s %-40s %-6s", m.Group, m.Workload+": "+m.Name, m.Unit)
	for _, name := range append([]string{"pgch"}, others...) {
		if value, ok := m.Values[name]; ok {
			if fmt.Printf("  %s %8.2f", name, value); name != "pgch" && m.ratio(name) > 0 {
				fmt.Printf(" %6.2fx", m.ratio(name))
			}
		}
	}
	if m.Fault != "" {
		fmt.Print("  FAULT: ", m.Fault)
	}
	fmt.Println()
}

// summary is the ratios of some measures against one other engine.
type summary struct {
	title, other string
	ratios       []float64
}

func (s summary) mean() float64 {
	var logs float64
	for _, ratio := range s.ratios {
		logs += math.Log(ratio)
	}
	return math.Exp(logs / float64(len(s.ratios)))
}

// summaries has one for each group and other engine, and keeps the workloads' queries apart.
func (r *report) summaries() (all []summary) {
	for _, m := range r.measures {
		title := m.Group
		if title == "queries" {
			title += ": " + m.Workload
		}
		for _, other := range others {
			if m.ratio(other) == 0 {
				continue
			}
			i := slices.IndexFunc(all, func(s summary) bool { return s.title == title && s.other == other })
			if i < 0 {
				i, all = len(all), append(all, summary{title: title, other: other})
			}
			all[i].ratios = append(all[i].ratios, m.ratio(other))
		}
	}
	return all
}

// finish prints the summary and writes the files that have a name. It fails if there was a fault.
func (r *report) finish(jsonFile, chartFile string) (err error) {
	fmt.Println()
	for _, s := range r.summaries() {
		fmt.Printf("%-22s %6.2fx %-10s (geometric mean of %d; worst %.2fx)\n", s.title, s.mean(), s.other, len(s.ratios), slices.Min(s.ratios))
	}
	if jsonFile != "" {
		text, _ := json.MarshalIndent(r.measures, "", " ")
		err = os.WriteFile(jsonFile, text, 0o644)
	}
	if chartFile != "" {
		err = errors.Join(err, os.WriteFile(chartFile, chart(r.summaries()), 0o644))
	}
	faults := len(slices.DeleteFunc(slices.Clone(r.measures), func(m measure) bool { return m.Fault == "" }))
	if fmt.Println(faults, "faults"); faults > 0 {
		err = errors.Join(err, errors.New("some answers are wrong or missing"))
	}
	return err
}
