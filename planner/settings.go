package planner

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// bindingSettings change what a query means, and the binder applies them.
var bindingSettings = []string{"do_not_merge_across_partitions_select_final", "final", "join_use_nulls"}

// speedSettings change how fast a query runs. Only the outermost query's are heeded.
var speedSettings = []string{"max_memory_usage", "max_threads", "optimize_use_projections", "use_skip_indexes", "use_summaries"}

// under returns the environment of a query whose SETTINGS the session has not
// taken over: one inside another, or in a view.
func (env environment) under(settings []sql.Option) (environment, error) {
	for _, s := range settings {
		name := strings.ToLower(s.Name)
		if slices.Contains(bindingSettings, name) {
			if _, ok := truthOf(s); !ok {
				return env, errorAt(s, sqlerr.InvalidParameterValue, "parameter %q requires a Boolean value", name)
			}
			env.settings = append(slices.Clip(env.settings), s)
		} else if _, inert := InertSettings[name]; !inert && !slices.Contains(speedSettings, name) {
			return env, sqlerr.Unsupported("the setting %s in a subquery or a view", s.Name).At(s.Position())
		}
	}
	return env, nil
}

func truthOf(s sql.Option) (truth, ok bool) {
	value := strings.ToLower(s.Value)
	truth = !s.HasValue || value == "1" || value == "true" || value == "on"
	return truth, truth || value == "0" || value == "false" || value == "off"
}

// setting reports whether one of bindingSettings is on. A view's query does not heed the session's.
func (b *binder) setting(env environment, name string) bool {
	for _, s := range slices.Backward(env.settings) {
		if strings.EqualFold(s.Name, name) {
			truth, _ := truthOf(s)
			return truth
		}
	}
	if b.views > 0 || b.triggered || b.ctx.Env.Setting == nil {
		return false
	}
	value, _ := b.ctx.Env.Setting(name)
	return value == "on"
}
