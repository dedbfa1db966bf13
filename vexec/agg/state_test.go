package agg

import (
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// sampleStates returns every function over every domain that it takes, each with a state.
func sampleStates(t testing.TB) (calls []*Call, states []string) {
	sample := func(call *Call, args []*column.Vector) {
		acc := sized(call, 1)
		err := acc.Add(nil, args, args[0].Len)
		if codeOf(err) == sqlerr.InvalidParameterValue {
			return // a negative weight
		}
		check(t, err)
		calls, states = append(calls, call), append(states, string(acc.AppendState(nil, 0)))
	}
	for _, name := range append(Names(), "avgDistinct") {
		for _, d := range domains {
			for count := 1; count <= 2; count++ {
				call, err := Resolve(postgresEnv, name, nil, slices.Repeat([]*column.Type{d.typ}, count), Options{})
				if err == nil && call.Args[0].Kind != column.Bool {
					sample(call, slices.Repeat([]*column.Vector{parse(t, call.Args[0], d.values...)}, count))
				}
			}
		}
	}
	for _, name := range []string{"uniq", "quantile"} {
		sample(mustResolve(t, postgresEnv, name, nil, column.TypeInt32), ints(column.TypeInt32, sequence(9000, 18000)))
	}
	for _, s := range samples {
		sample(s.rows(t, rand.New(rand.NewPCG(1, 1)), 20))
	}
	return calls, states
}

// Stored states outlive the program, so their bytes must not change without a new version.
func TestStoredBytes(t *testing.T) {
	for name, want := range map[string]string{
		"count": "0103", "sum": "010a0000", "avg": "01030a0000", "max": "0106", "any": "0106",
		"uniqExact": "01020104", "quantile": "010003010400", "varPop": "01030a0000260000000000",
		"uniq": "0102202c651b7771d9e4ed8f01dbe4140b1d",
	} {
		acc := sized(mustResolve(t, postgresEnv, name, nil, column.TypeInt32), 1)
		check(t, acc.Add(nil, ints(column.TypeInt32, []int64{3, -1, 3}), 3))
		if got := hex.EncodeToString(acc.AppendState(nil, 0)); got != want {
			t.Errorf("%s is stored as %s, want %s", name, got, want)
		}
	}
}

func TestDamagedStatesAreRefused(t *testing.T) {
	calls, states := sampleStates(t)
	for i, call := range calls {
		state := states[i]
		for _, damaged := range []string{state[:1], state[:len(state)-1], state + "\x00", "\x02" + state[1:]} {
			if err := sized(call, 1).MergeState(0, damaged); codeOf(err) != sqlerr.InvalidBinaryRepresentation {
				t.Errorf("%s%v took %.40x: %v", call.Name, call.Args, damaged, err)
			}
		}
	}
	tooLarge := sized(mustResolve(t, postgresEnv, "max", nil, column.TypeUInt8), 1).MergeState(0, "\x01\x80\x04")
	if codeOf(tooLarge) != sqlerr.InvalidBinaryRepresentation {
		t.Errorf("256 as a UInt8: %v", tooLarge)
	}
}

// FuzzMergeState checks that a state is either refused or as good as any other.
func FuzzMergeState(f *testing.F) {
	calls, states := sampleStates(f)
	for i, state := range states {
		f.Add(uint16(i), state)
	}
	f.Fuzz(func(t *testing.T, which uint16, state string) {
		call := calls[int(which)%len(calls)]
		acc := sized(call, 2)
		err := acc.MergeState(0, state)
		if err == nil {
			err = acc.MergeState(1, string(acc.AppendState(nil, 0)))
			if codeOf(err) == sqlerr.InvalidBinaryRepresentation {
				t.Fatalf("%s%v cannot read its own state", call.Name, call.Args)
			}
		}
		var v column.Vector
		if err == nil {
			err = acc.Result(&v, 0, 2)
		}
		if err == nil {
			show(&v, 0)
		} else if code := codeOf(err); code[:2] != "22" {
			t.Fatalf("%s%v: %s %v", call.Name, call.Args, code, err)
		}
	})
}
