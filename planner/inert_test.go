package planner_test

import (
	"testing"

	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
)

func TestInertSettingsTakeOnlyWhatHolds(t *testing.T) {
	others := map[string]string{"on": "0", "off": "1", "0": "5"}
	for name, s := range planner.InertSettings {
		if shown, err := planner.AcceptInert(name, s.Initial); err != nil || shown != s.Initial {
			t.Errorf("%s = %s gives %q, %v", name, s.Initial, shown, err)
		}
		other, typed := others[s.Initial]
		if !typed {
			other = "throw"
		} else if _, err := planner.AcceptInert(name, "-1"); err == nil || sqlerr.From(err).Code != sqlerr.InvalidParameterValue {
			t.Errorf("%s = -1 gives %v", name, err)
		}
		switch _, err := planner.AcceptInert(name, other); {
		case s.Instead == "" && err != nil:
			t.Errorf("%s = %s only tunes, but gives %v", name, other, err)
		case s.Instead != "" && (err == nil || sqlerr.From(err).Code != sqlerr.FeatureNotSupported || sqlerr.From(err).Hint == ""):
			t.Errorf("%s = %s gives %v, and not a refusal with a hint", name, other, err)
		}
	}
}
