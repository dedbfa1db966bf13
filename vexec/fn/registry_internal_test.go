//go:build long

package fn

import "testing"

func TestSwellingFunctionsExist(t *testing.T) {
	for _, name := range swelling {
		if f, ok := Lookup(name); !ok || f.Name != name {
			t.Errorf("no function is named %s", name)
		}
	}
}
