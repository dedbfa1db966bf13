package parquet

import (
	"cmp"
	"io"
	"slices"
	"sync"
)

// A request to a bucket costs as much as some megabytes of its reply, which sets these sizes.
const (
	// groupBudget is shared out among a row group's chunks, as windows from minWindow to maxWindow.
	groupBudget = 32 << 20
	minWindow   = 256 << 10
	maxWindow   = 4 << 20
	// maxGap is how many bytes that nobody wants are read to join two chunks in one request.
	maxGap = 64 << 10
	// memoryWindow serves where reads cost nothing.
	memoryWindow = 4 << 10
)

// groupBytes is a file as the readers of one row group see it: small chunks that lie together are fetched in one read.
type groupBytes struct {
	io.ReaderAt
	window int
	spans  []span // ascending
}

type span struct {
	start, end int64
	fetch      func() ([]byte, error)
}

// newGroupBytes keeps every chunk, once it has been fetched, if several pieces share them.
func newGroupBytes(from io.ReaderAt, chunks []*chunkMeta, shared bool) *groupBytes {
	g := &groupBytes{ReaderAt: from, window: min(max(groupBudget/max(len(chunks), 1), minWindow), maxWindow)}
	if shared {
		g.window = memoryWindow
	} else {
		chunks = slices.DeleteFunc(chunks, func(c *chunkMeta) bool { return c.StoredSize > int64(g.window) })
	}
	slices.SortFunc(chunks, func(a, b *chunkMeta) int { return cmp.Compare(a.start(), b.start()) })
	for len(chunks) > 0 {
		start, joined := chunks[0].start(), 0
		end := start
		for _, c := range chunks {
			if joined > 0 && (c.start() > end+maxGap || c.start()+c.StoredSize > start+maxWindow) {
				break
			}
			end, joined = max(end, c.start()+c.StoredSize), joined+1
		}
		if chunks = chunks[joined:]; joined > 1 || shared {
			g.spans = append(g.spans, span{start, end, sync.OnceValues(func() ([]byte, error) {
				data := make([]byte, end-start)
				return data, readFull(from, data, start)
			})})
		}
	}
	return g
}

func (g *groupBytes) ReadAt(dst []byte, offset int64) (int, error) {
	for _, s := range g.spans {
		if s.start <= offset && offset+int64(len(dst)) <= s.end {
			data, err := s.fetch()
			if err != nil {
				return 0, err
			}
			return copy(dst, data[offset-s.start:]), nil
		}
	}
	return g.ReaderAt.ReadAt(dst, offset)
}
