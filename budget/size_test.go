package budget

import "testing"

func TestParseSize(t *testing.T) {
	for text, want := range map[string]Size{
		"0": 0, "1000": 1000, "1e9": 1e9, "100B": 100, "64kB": 64 << 10, "512MiB": 512 << 20, "512MB": 512 << 20,
		"512m": 512 << 20, "512Mi": 512 << 20, " 2 G ": 2 << 30, "1.5GiB": 3 << 29, "1T": 1 << 40,
	} {
		if got, err := ParseSize(text); got != want || err != nil {
			t.Errorf("%q: %d, %v, want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "MiB", "i", "-1G", "5i", "1X", "NaN", "Inf", "1e30", "9000000T", "1GG"} {
		if got, err := ParseSize(text); err == nil {
			t.Errorf("%q: %d", text, got)
		}
	}
}

func FuzzParseSize(f *testing.F) {
	f.Add("1.5GiB")
	f.Fuzz(func(t *testing.T, text string) {
		if size, err := ParseSize(text); err == nil && size < 0 {
			t.Errorf("%q: %d", text, size)
		}
	})
}

func TestAfford(t *testing.T) {
	processLimit.Store(256 * mib)
	defer processLimit.Store(0)
	if err := Afford(32 * mib); err != nil {
		t.Error(err)
	}
	if err := Afford(32*mib + 1); !isOutOfMemory(err) {
		t.Errorf("over an eighth: %v", err)
	}
	full := make([]byte, 200*mib)
	if err := Afford(8 * mib); !isOutOfMemory(err) || full[0] != 0 {
		t.Errorf("in a full heap: %v", err)
	}
}
