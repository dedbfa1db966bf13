package sqlerr

import "strings"

// Suggest adds a hint naming the candidate closest to a misspelt name, if any
// is close enough to be what the user meant.
func (e *Error) Suggest(name string, candidates []string) *Error {
	name = strings.ToLower(name)
	best, bestDistance := "", min(len(name)/2, 3)+1
	for _, candidate := range candidates {
		if gap := len(candidate) - len(name); gap >= bestDistance || -gap >= bestDistance {
			continue
		}
		if d := editDistance(name, strings.ToLower(candidate)); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	if best == "" {
		return e
	}
	return e.WithHint("Perhaps you meant %q.", best)
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
