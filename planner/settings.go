package planner

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// bindingSettings change what a query means, and the binder applies them.
var bindingSettings = []string{"do_not_merge_across_partitions_select_final", "final", "group_by_use_nulls", "join_use_nulls"}

// speedSettings change only how fast a query runs, and only the outermost query's are heeded.
var speedSettings = []string{"max_threads", "optimize_use_projections", "use_skip_indexes", "use_summaries"}

// under returns the environment of a query whose SETTINGS the session has not
// taken over: one inside another, or in a view.
func (env environment) under(settings []sql.Option) (environment, error) {
	for _, s := range settings {
		name := strings.ToLower(s.Name)
		switch _, inert := InertSettings[name]; {
		case inert:
			if _, err := AcceptInert(name, s.Value); err != nil {
				return env, at(s, err)
			}
		case slices.Contains(bindingSettings, name):
			if _, ok := parseBool(s.Value); !ok {
				return env, errorAt(s, sqlerr.InvalidParameterValue, "parameter %q requires a Boolean value", name)
			}
			env.settings = append(slices.Clip(env.settings), s)
		case !slices.Contains(speedSettings, name):
			return env, sqlerr.Unsupported("the setting %s in a subquery or a view", s.Name).At(s.Position()).
				WithHint("Give it at the end of the statement, or with SET.")
		}
	}
	return env, nil
}

func parseBool(value string) (on, ok bool) {
	v, err := column.ParseConst(column.TypeBool, value, column.TextOptions{})
	return err == nil && v.Int(0) != 0, err == nil
}

// setting reports whether one of bindingSettings is on. A view's query does not heed the session's.
func (b *binder) setting(env environment, name string) bool {
	for _, s := range slices.Backward(env.settings) {
		if strings.EqualFold(s.Name, name) {
			on, _ := parseBool(s.Value)
			return on
		}
	}
	return b.views == 0 && !b.triggered && b.ctx.Settings != nil && b.ctx.Settings.On(name)
}
