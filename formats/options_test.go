package formats

import (
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

func TestValidateRefuses(t *testing.T) {
	for want, cases := range map[sqlerr.Code][]Options{
		sqlerr.SyntaxError: {{Format: Binary, Delimiter: ','}, {Format: Binary, Null: "x"}},
		sqlerr.InvalidParameterValue: {
			{Delimiter: '\n'}, {Delimiter: 'n'}, {Delimiter: ',', Null: "\r"}, {Format: CSV, Delimiter: '"', Quote: '"'},
		},
		sqlerr.FeatureNotSupported: {
			{Format: Binary, Header: HeaderSkip}, {Delimiter: ',', Quote: '"'}, {Delimiter: ',', ForceNull: []bool{true}},
			{Delimiter: 0xA7}, {Delimiter: ',', Null: "a,b"}, {Format: CSV, Delimiter: ',', Quote: '"', Null: `""`},
		},
	} {
		for _, opts := range cases {
			if err := opts.Validate(); err == nil || sqlerr.From(err).Code != want {
				t.Errorf("%+v: got %v, want %s", opts, err, want)
			}
		}
	}
}
