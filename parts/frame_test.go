package parts

import (
	"bytes"
	"encoding/binary"
	"testing"
)

func TestFrameIsTiedToItsOffset(t *testing.T) {
	frame, _ := new(compressor).appendFrame(nil, []byte("payload"), 4096, codec{}, 0)
	if _, err := new(decompressor).openFrame(frame, 8192, 0); err != errChecksum {
		t.Errorf("at another offset: %v", err)
	}
}

func FuzzFrame(f *testing.F) {
	payload := bytes.Repeat([]byte("pgch "), 100)
	for _, name := range []string{"LZ4", "ZSTD", "NONE"} {
		frame, _ := new(compressor).appendFrame(nil, payload, 0, must(Column{Method: name}.codec()), len(payload))
		f.Add(frame[:len(frame)-checksumSize])
	}
	var d decompressor
	f.Fuzz(func(t *testing.T, body []byte) {
		frame := binary.LittleEndian.AppendUint32(bytes.Clone(body), checksum(body, 0))
		if got, err := d.openFrame(frame, 0, 1000); err == nil && len(got) > max(1000, len(body)) {
			t.Errorf("a payload of %d bytes", len(got))
		}
	})
}
