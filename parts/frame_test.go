package parts

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"
)

func TestFrameIsTiedToItsOffset(t *testing.T) {
	frame, _ := new(compressor).appendFrame(nil, []byte("payload"), 4096, codec{}, 0)
	if _, err := new(decompressor).openFrame(frame, 8192, 0); err != errChecksum {
		t.Errorf("at another offset: %v", err)
	}
}

func TestPagesTakeTheCodecThatSuits(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var c compressor
	var d decompressor
	for range 50 {
		digits := make([]byte, 5000+r.IntN(100_000))
		for i := range digits {
			digits[i] = "0123456789abcdef"[r.IntN(16)]
		}
		for want, payload := range map[method][]byte{methodHuffman: digits, methodLZ4: bytes.Repeat(digits[:100], 100)} {
			how := (&pageCodec{asked: codec{method: methodLZ4}}).choose(&c, payload)
			frame, _ := c.appendFrame(nil, payload, 0, how, len(payload))
			if got, err := d.openFrame(frame, 0, len(payload)); method(frame[0]) != want || err != nil || !bytes.Equal(got, payload) {
				t.Fatalf("method %d, want %d: %v", frame[0], want, err)
			}
		}
	}
}

func FuzzFrame(f *testing.F) {
	payload := bytes.Repeat([]byte("pgch "), 100)
	for _, name := range []string{"LZ4", "ZSTD", "NONE"} {
		frame, _ := new(compressor).appendFrame(nil, payload, 0, must(Column{Method: name}.codec()), len(payload))
		f.Add(frame[:len(frame)-checksumSize])
	}
	frame, _ := new(compressor).appendFrame(nil, payload, 0, codec{method: methodHuffman}, len(payload))
	f.Add(frame[:len(frame)-checksumSize])
	var d decompressor
	f.Fuzz(func(t *testing.T, body []byte) {
		frame := binary.LittleEndian.AppendUint32(bytes.Clone(body), checksum(body, 0))
		if got, err := d.openFrame(frame, 0, 1000); err == nil && len(got) > max(1000, len(body)) {
			t.Errorf("a payload of %d bytes", len(got))
		}
	})
}
