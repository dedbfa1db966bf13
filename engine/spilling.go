package engine

import (
	"strconv"

	"github.com/pgch/pgch/vexec"
)

func externalGroupBy(s *settings, value string) (_ string, err error) {
	s.groupBytes, err = byteCount(value)
	return strconv.FormatInt(s.groupBytes, 10), err
}

func externalSort(s *settings, value string) (_ string, err error) {
	s.sortBytes, err = byteCount(value)
	return strconv.FormatInt(s.sortBytes, 10), err
}

// spilling tells the statement's operators where and when to write what does not fit in memory.
func (x *execution) spilling() vexec.Spilling {
	return vexec.Spilling{Folder: x.engine.temporary, GroupBytes: x.options.groupBytes, SortBytes: x.options.sortBytes}
}
