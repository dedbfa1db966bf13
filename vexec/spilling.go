package vexec

import "github.com/pgch/pgch/vexec/spill"

// Spilling tells where and when operators write the rows that do not fit in memory. They
// do so only in a run that has an account.
type Spilling struct {
	// Folder may be nil. What does not fit then fails the run.
	Folder *spill.Folder
	// GroupBytes and SortBytes, unless 0, make aggregations, and sorts and windows, spill once
	// they hold so much, even if the account has more.
	GroupBytes, SortBytes int64

	// step, if not nil, is told of the bytes that are written.
	step *Measure
	// room, unless 0, stands for the account's answer in tests.
	room int
}
