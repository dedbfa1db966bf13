package fn

import (
	"math"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

var errNoSession = sqlerr.Unsupported("calling this function in a stored definition")

func init() {
	registerFamily(otherCategory,
		Function{Name: "pg_sleep", Signature: "pg_sleep(seconds)", Description: "Waits for a number of seconds.",
			Example: "isNull(pg_sleep(0))", Answer: "f",
			Bind: sleeper(column.TypeFloat64, func(seconds float64) float64 { return seconds })},
		Function{Name: "pg_sleep_for", Signature: "pg_sleep_for(interval)", Description: "Waits for an interval.",
			Example: "isNull(pg_sleep_for('0 seconds'))", Answer: "f",
			Bind: sleeper(column.TypeInterval, func(interval column.Wide) float64 {
				months, days, micros := column.SplitInterval(interval)
				return (30*float64(months)+float64(days))*24*60*60 + float64(micros)/1e6
			})},
		Function{Name: "pg_sleep_until", Signature: "pg_sleep_until(timestamptz)", Description: "Waits until a time.",
			Example: "isNull(pg_sleep_until('2000-01-01'))", Answer: "f",
			Bind: sleeper(column.TypeTimestampTZ, func(micros int64) float64 { return (float64(micros) - float64(time.Now().UnixMicro())) / 1e6 })},
		Function{Name: "set_config", Signature: "set_config(name, value, is_local)",
			Description: "Changes a setting as SET or SET LOCAL does, and returns its new value.",
			Example:     "CASE WHEN false THEN set_config('app.user', 'ann', true) ELSE 'unchanged' END", Answer: "unchanged", Bind: bindSetConfig})
}

func sleeper[T value](arg *column.Type, seconds func(T) float64) func(*Env, []Arg) (*Call, error) {
	return func(env *Env, args []Arg) (*Call, error) {
		if !accepts(args, arg) {
			return nil, nil
		}
		call := map1(arg, column.TypeVoid, func(x T) (string, error) {
			wait := seconds(x)
			switch {
			case !(wait > 0):
				return "", nil
			case env.Session == nil:
				return "", errNoSession
			}
			return "", env.Session.Sleep(time.Duration(min(wait, math.MaxInt32) * float64(time.Second)))
		})
		return call.asVolatile(), nil
	}
}

func bindSetConfig(env *Env, args []Arg) (*Call, error) {
	if !accepts(args, column.TypeString, column.TypeString, column.TypeBool) {
		return nil, nil
	}
	env.Configures = true
	call := newCall(column.TypeString, shared(func(dst *column.Vector, args []*column.Vector, rows int) (err error) {
		shown := dst.MakeStrings(column.TypeString, rows)
		for row := 0; row < rows && err == nil; row++ {
			var value *string
			if !args[1].IsNull(row) {
				value = new(args[1].Str(row))
			}
			switch {
			case env.Session == nil:
				return errNoSession
			case args[0].IsNull(row):
				return sqlerr.New(sqlerr.NullValueNotAllowed, "SET requires parameter name")
			}
			shown[row], err = env.Session.Configure(args[0].Str(row), value, !args[2].IsNull(row) && args[2].Int(row) != 0)
		}
		return err
	}), column.TypeString, column.TypeString, column.TypeBool)
	return call.asVolatile().handlingNulls(), nil
}

// lateSetting is current_setting after a set_config, which it must not run ahead of,
// or of a name that is not constant.
func lateSetting(env *Env, args []Arg) *Call {
	missingOK := len(args) == 2 && args[1].Const.Int(0) != 0
	result := column.TypeString.WithNullable(true)
	call := newCall(result, shared(func(dst *column.Vector, args []*column.Vector, rows int) error {
		shown, nulls := dst.MakeStrings(result, rows), dst.MakeNulls()
		for row := range rows {
			value, found := env.setting(args[0].Str(row))
			if shown[row], nulls[row] = value, !found; !found && !missingOK {
				return errNoSetting(args[0].Str(row))
			}
		}
		return nil
	}), column.TypeString).ignoring(args[1:]...).orNull()
	return call.asVolatile()
}

func errNoSetting(name string) error {
	return sqlerr.New(sqlerr.UndefinedObject, "unrecognized configuration parameter %q", name)
}
