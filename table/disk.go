package table

import "github.com/cockroachdb/pebble/v2/vfs"

// Disk returns the folder of the parts, and the room on its file system.
func (s *Store) Disk() (path string, usage vfs.DiskUsage, err error) {
	usage, err = s.dir.fs.GetDiskUsage(s.dir.path)
	return s.dir.path, usage, err
}
