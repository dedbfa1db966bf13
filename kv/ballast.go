package kv

import (
	"errors"
	"fmt"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// The ballast is a ballastShare of the disk, and at most a memtable's size.
	ballastShare = 16
	// It goes a piece at a time, since whoever filled the disk may take what is freed.
	ballastPieces = 16
)

// ballast is room on the disk that is held back, so that a commit which drops
// rows can be written when there is no other. Its files are empty but for their allocation.
type ballast struct {
	fs         vfs.FS
	dir        string
	pieceBytes int64 // 0 on a disk of unknown size

	mu sync.Mutex
	// pieces below held have their room. Those below present may have, from an earlier run.
	held, present int
}

func newBallast(fs vfs.FS, dir string, diskBytes int64) *ballast {
	b := &ballast{fs: fs, dir: dir, pieceBytes: min(diskBytes/ballastShare, maxMemTableBytes) / ballastPieces}
	if b.pieceBytes > 0 {
		b.present = ballastPieces
	}
	return b
}

func (b *ballast) path(piece int) string {
	return b.fs.PathJoin(b.dir, fmt.Sprintf("BALLAST-%02d", piece))
}

// shed frees a piece, and reports whether there was one.
func (b *ballast) shed() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.present > 0 {
		b.present--
		if b.held = min(b.held, b.present); b.fs.Remove(b.path(b.present)) == nil {
			return true
		}
	}
	return false
}

// fill takes back as many pieces as leave a whole ballast's room free.
func (b *ballast) fill() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.pieceBytes > 0 && b.held < ballastPieces {
		usage, err := b.fs.GetDiskUsage(b.dir)
		if err != nil || usage.AvailBytes <= uint64(b.pieceBytes*ballastPieces) {
			return err
		}
		b.present = max(b.present, b.held+1)
		file, err := b.fs.OpenReadWrite(b.path(b.held), vfs.WriteCategoryUnspecified)
		if err != nil {
			return err
		}
		if err = errors.Join(file.Preallocate(0, b.pieceBytes), file.Close()); errors.Is(err, errors.ErrUnsupported) {
			b.pieceBytes = 0
		}
		if err != nil {
			return err
		}
		b.held++
	}
	return nil
}
