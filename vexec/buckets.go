package vexec

import "github.com/pgch/pgch/column"

// buckets lists rows by a small number given to each: a counting sort.
type buckets struct {
	rows   []uint32
	starts []uint32
}

// fill sorts the rows by their numbers, which are below count.
func (b *buckets) fill(numbers []uint32, count int) {
	// Each count is kept two places ahead of its bucket. Summing then makes it a
	// cursor one place ahead, and filling moves that to the next bucket's start.
	b.starts = column.Resize(b.starts, count+2)
	starts := b.starts
	clear(starts)
	for _, number := range numbers {
		starts[number+2]++
	}
	for i := 2; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	b.rows = column.Resize(b.rows, len(numbers))
	rows := b.rows
	for row, number := range numbers {
		rows[starts[number+1]] = uint32(row)
		starts[number+1]++
	}
}

// of returns the rows that have a number, ascending.
func (b *buckets) of(number int) []uint32 { return b.rows[b.starts[number]:b.starts[number+1]] }
