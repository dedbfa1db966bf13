package fn

import "time"

// Meaning is what an immutable call may depend on besides its arguments.
type Meaning struct {
	ClickHouse              bool
	SessionZone, ServerZone *time.Location
}

// Meaning returns the dialect and the zones. env may be nil.
func (env *Env) Meaning() Meaning {
	if env == nil {
		return Meaning{}
	}
	return Meaning{env.ClickHouse, env.SessionZone, env.ServerZone}
}
