package table

import (
	"maps"
	"slices"
)

func pick[T any](all []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, position := range positions {
		picked[i] = all[position]
	}
	return picked
}

func positionsUpTo(n int) []int {
	positions := make([]int, n)
	for i := range positions {
		positions[i] = i
	}
	return positions
}

// including returns the positions followed by those of more that they lack.
func including(positions []int, more ...int) []int {
	positions = slices.Clip(positions)
	for _, position := range more {
		if !slices.Contains(positions, position) {
			positions = append(positions, position)
		}
	}
	return positions
}

// withEntry sets a key in a map, which it makes if it is nil.
func withEntry[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	if m == nil {
		m = map[K]V{}
	}
	m[key] = value
	return m
}

// with returns a copy of a map, which may be nil, that has a value for a key.
func with[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	next := make(map[K]V, len(m)+1)
	maps.Copy(next, m)
	next[key] = value
	return next
}
