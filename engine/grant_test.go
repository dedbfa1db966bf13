package engine

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// grantModel is who may read one table, by the plainest rules.
type grantModel struct {
	// given has an entry for each grant, by grantor and grantee, which is true with the option. Role 0 is the owner.
	given map[[2]int]bool
}

// holds follows grants back to the owner, and never through a role twice.
func (m grantModel) holds(role int, option bool, through uint) bool {
	for pair, grantable := range m.given {
		if pair[1] == role && (grantable || !option) && through&(1<<pair[0]) == 0 && m.holds(pair[0], true, through|1<<role&^1) {
			return true
		}
	}
	return role == 0
}

func TestGrantsFollowModel(t *testing.T) {
	const roles = 5
	c := newTester(t, "CREATE ROLE r0; CREATE ROLE r1; CREATE ROLE r2; CREATE ROLE r3; CREATE ROLE r4; CREATE TABLE t (n int); ALTER TABLE t OWNER TO r0")
	m, random := grantModel{map[[2]int]bool{}}, rand.New(rand.NewPCG(1, 2))
	for step := range 400 {
		by, to := random.IntN(roles), 1+random.IntN(roles-1)
		pair, may := [2]int{by, to}, m.holds(by, true, 0)
		option, had := m.given[pair]
		var statement string
		switch kind := random.IntN(5); {
		case kind == 0:
			if statement = "GRANT SELECT ON t TO r%d"; may {
				m.given[pair] = option
			}
		case kind <= 2:
			if statement = "GRANT SELECT ON t TO r%d WITH GRANT OPTION"; may {
				m.given[pair] = true
			}
		case kind == 3:
			if statement = "REVOKE GRANT OPTION FOR SELECT ON t FROM r%d CASCADE"; had {
				m.given[pair] = false
			}
		default:
			statement = "REVOKE SELECT ON t FROM r%d CASCADE"
			delete(m.given, pair)
		}
		if err := c.try(fmt.Sprintf("SET ROLE r%d; "+statement, by, to)); (err == nil) != m.holds(by, false, 0) && may != (err == nil) {
			t.Fatalf("step %d: r%d: %s: %v", step, by, statement, err)
		}
		for pair := range m.given {
			if !m.holds(pair[0], true, 0) {
				delete(m.given, pair)
			}
		}
		for role := range roles {
			if err := c.try(fmt.Sprintf("SET ROLE r%d; SELECT FROM t", role)); (err == nil) != m.holds(role, false, 0) {
				t.Fatalf("step %d: r%d reads with %v under %v", step, role, err, m.given)
			}
		}
	}
}
