// Package parts writes and reads the immutable column file of a part.
//
// A file is row groups, each with a chunk for every column, and a directory. A
// chunk's blocks, of column.BlockRows rows each, are adjacent, so that a scan
// reads several at once. Numbers are varints unless a width is given, and fixed
// widths are little-endian.
//
//	file      = chunk... directory trailer
//	chunk     = block... page... index
//	trailer   = directorySize:32 version:32 "pgch" crc:32
//
// Every block, page, index and directory is a frame. Its checksum is a crc32c
// seeded with its offset, so that good bytes in the wrong place fail it too.
//
//	frame     = (0 payload | method:8 size compressed) crc:32
//	directory = columns (id class:8)... groups (rows (indexOffset indexSize continues:8 rawSize)...)...
//	index     = sorted:8 chunkOffset (blockSize nulls:8 min max)... pages (pageSize entries textSize key)... extremes
//	extremes  = 0 | 1 (least greatest)...          strings, for each block of a plain chunk
//	block     = (0 | 1 nullFlags:codes) (ints | floats | wides | strings)
//
// All values come down to streams of 32-bit codes, whose length is known from
// the context. The writer picks among their encodings from a sample.
//
//	codes     = packed  least width:8 bits         see kernel.Pack
//	          | patched count codes rows:codes outliers:codes
//	          | runs    count bitmap codes         a bit where a run ends, a code for each run
//	          | deltas  first codes
//	ints      = least 0                            a constant
//	          | least span step low:codes [high:codes]    least + step*x, x up to span
//	floats    = 255 bits:ints
//	          | digits:8 scaled:ints count [rows:codes bits:ints]    decimals, and the exceptions
//	wides     = low:ints high:ints                 high is 0 where low alone holds the value
//	strings   = codes                              into the chunk's dictionary, or if it is plain their sizes
//	page      = shared:codes sizes:codes bytes     of a dictionary, front-coded
//	          | bytes                              of a plain chunk
//
// A dictionary is sorted, distinct strings, cut into pages. A page's key is the
// start of its first entry. The leading sort key's chunks each continue the
// dictionary of the one before, which makes one for the whole part.
//
// Aggregate states, and strings that seldom repeat and are no key, make a plain
// chunk instead. Its pages hold the values in row order and end where blocks do.
// Its blocks decode to Flat vectors whose strings lie side by side in the pages.
//
// A Writer belongs to one goroutine. A Reader, its segments and dictionaries and
// the Cache are safe for concurrent use. Damage, or a missing file, is reported as
// sqlerr.DataCorrupted, with the file, the column and the offset.
package parts
