package fn

import (
	"cmp"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	register := func(name string, aliases []string, description string, t *column.Type, read func(*Env) string) {
		registerFamily(otherCategory, Function{Name: name, Aliases: aliases, Signature: name + "()", Description: description,
			Example: "isNull(" + name + "())", Answer: "f",
			Bind: func(env *Env, args []Arg) (*Call, error) {
				return fixed(stable(column.ConstString(t, read(env))))(env, args)
			}})
	}
	register("current_user", []string{"current_role", "user"}, "The role whose rights the session has.", column.TypeName,
		func(env *Env) string { return env.User })
	register("session_user", []string{"currentUser"}, "The user who logged in, whatever SET ROLE has done.", column.TypeName,
		func(env *Env) string {
			user, _ := env.setting("session_authorization")
			return cmp.Or(user, env.User)
		})
	register("current_database", []string{"current_catalog"}, "The database that the session connected to.", column.TypeName,
		func(env *Env) string { return env.Database })
	register("version", nil, "The version of PostgreSQL that pgch speaks, in the form that drivers expect.", column.TypeString,
		func(env *Env) string {
			version, _ := env.setting("server_version")
			return "PostgreSQL " + version
		})
	registerFamily(otherCategory,
		Function{Name: "current_setting", Signature: "current_setting(name [, missing_ok])",
			Description: "A setting's value. An unknown name is an error, or NULL if missing_ok.",
			Example:     "isNull(current_setting('no_such_setting', true))", Answer: "t", Bind: bindCurrentSetting},
		Function{Name: "getMacro", Signature: "getMacro(name)",
			Description: "The node's cluster, shard or replica, as in system.macros.",
			Example:     "getMacro('shard')", Answer: "1", Bind: bindGetMacro})
}

// bindCurrentSetting reads the setting at once if it can, because only a lone worker may touch the session.
func bindCurrentSetting(env *Env, args []Arg) (*Call, error) {
	if !accepts(args, column.TypeString) && !(accepts(args, column.TypeString, column.TypeBool) && args[1].Type.Kind == column.Bool && args[1].known()) {
		return nil, nil
	}
	name, known := knownText(args[0])
	if env.Configures = env.Configures || !known; env.Configures {
		return lateSetting(env, args), nil
	}
	if value, ok := env.setting(name); ok {
		return stable(column.ConstString(column.TypeString, value), args...), nil
	}
	if len(args) == 2 && args[1].Const.Int(0) != 0 {
		return stable(column.ConstNull(column.TypeString), args...), nil
	}
	return nil, errNoSetting(name)
}

func bindGetMacro(env *Env, args []Arg) (*Call, error) {
	if !accepts(args, column.TypeString) {
		return nil, nil
	}
	name, err := constantText(args[0], "macro's name")
	if err != nil {
		return nil, err
	}
	if env.Macro == nil {
		return nil, sqlerr.Unsupported("getMacro in a definition")
	}
	value, err := env.Macro(name)
	if err != nil {
		return nil, err
	}
	return stable(column.ConstString(column.TypeString, value), args...), nil
}
