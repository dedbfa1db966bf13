package sql

import (
	"maps"
	"slices"
	"strings"

	"github.com/pgch/pgch/sqlerr"
)

func (p *parser) defaultPrivileges(at Pos) Statement {
	scope := new(DefaultScope)
	for !p.isAny("grant", "revoke") {
		if p.choose([]string{"in schema", "for role", "for user"}, "FOR ROLE, IN SCHEMA, GRANT or REVOKE") == 0 {
			scope.Schemas = append(scope.Schemas, list(p, (*parser).name)...)
		} else {
			scope.Roles = append(scope.Roles, p.roles()...)
		}
	}
	return p.grant(at, scope)
}

// grant reads a GRANT or REVOKE, of roles or of privileges.
func (p *parser) grant(at Pos, defaults *DefaultScope) Statement {
	s := &Grant{Pos: at, Revoke: p.is("revoke"), Defaults: defaults}
	p.advance()
	p.onCluster()
	s.Option = s.Revoke && p.acceptPhrase("grant", "option", "for")
	if admin := s.Revoke && !s.Option && p.acceptPhrase("admin", "option", "for"); defaults == nil && !s.Option && (admin || p.atGrantedRoles()) {
		roles := &GrantRole{Pos: at, Revoke: s.Revoke, Roles: p.roles(), To: p.grantees(s.Revoke)}
		roles.Admin = admin || !s.Revoke && p.acceptPhrase("with", "admin", "option")
		p.grantEnd(s.Revoke)
		return roles
	}
	for more := true; more; more = defaults == nil && p.accept(",") {
		s.Clauses = append(s.Clauses, p.grantClause(defaults != nil))
	}
	s.To = p.grantees(s.Revoke)
	s.Option = s.Option || !s.Revoke && p.acceptPhrase("with", "grant", "option")
	s.Cascade = p.grantEnd(s.Revoke)
	return s
}

// atGrantedRoles reports whether TO or FROM comes before any ON.
func (p *parser) atGrantedRoles() bool {
	for ahead, t := p.lexer, p.tok; t.kind != endToken && t.key != ";" && t.key != "on"; ahead.scan(&t) {
		if t.key == "to" || t.key == "from" {
			return true
		}
	}
	return false
}

func (p *parser) grantees(revoke bool) []Name {
	if revoke {
		p.expect("from")
		p.refuseAny("REVOKE FROM ", "all")
	} else {
		p.expect("to")
	}
	return list(p, func(p *parser) Name {
		p.accept("group")
		name := p.roleName()
		if strings.EqualFold(name.Name, "public") {
			name.Name = "public"
		}
		return name
	})
}

func (p *parser) grantEnd(revoke bool) (cascade bool) {
	p.refusePhrase("with", "replace", "option")
	p.refusePhrase("granted", "by")
	cascade = revoke && p.cascade()
	p.onCluster()
	return cascade
}

func (p *parser) grantClause(defaults bool) (c GrantClause) {
	c.Privileges = list(p, (*parser).privilege)
	if p.expect("on"); defaults {
		scopes := slices.Sorted(maps.Keys(defaultScopes))
		for _, c.Scope = range scopes {
			if p.accept(lower(defaultScopes[c.Scope])) || c.Scope == OnAllFunctions && p.accept("routines") {
				return c
			}
		}
		p.refuseAny("default privileges on ", "types")
		p.unexpected("TABLES or SCHEMAS")
	}
	switch {
	case p.acceptPhrase("*", ".", "*"):
		c.Scope = OnServer
		return c
	case p.accept("*"):
		c.Scope = OnContents
		return c
	case p.peek(1).key == "." && p.peek(2).key == "*":
		c.Scope, c.Names = OnContents, []TableName{{Pos: p.pos(), Name: p.name().Name}}
		p.acceptPhrase(".", "*")
		return c
	}
	c.Scope = p.grantScope()
	for more := true; more; more = !p.atNextClause() && p.accept(",") {
		if c.Scope == OnRelations || c.Scope == OnSequences {
			c.Names = append(c.Names, p.tableName())
		} else {
			c.Names = append(c.Names, TableName{Pos: p.pos(), Name: p.name().Name})
		}
	}
	return c
}

// grantScope reads the words that say what kind of object follows, if they are not its name.
func (p *parser) grantScope() GrantScope {
	if next := p.peek(1); !next.isName() || next.key == "to" {
		return OnRelations
	}
	if p.acceptPhrase("all", "routines", "in", "schema") || p.acceptPhrase("all", "procedures", "in", "schema") {
		return OnAllFunctions
	}
	p.refuseAny("privileges on a ", "function", "procedure", "routine", "type", "domain", "language", "tablespace", "parameter", "foreign", "large")
	return GrantScope(p.choose(grantScopes, "TABLE, SCHEMA, DATABASE or ALL TABLES IN SCHEMA"))
}

// atNextClause reports whether a comma comes before more privileges, as ClickHouse allows, and not before one more name.
func (p *parser) atNextClause() bool {
	ahead, t := p.lexer, p.tok
	for range maxPrivilegeTokens {
		if ahead.scan(&t); t.key == "on" {
			return p.is(",")
		} else if t.key == "to" || t.key == "from" || t.kind != wordToken && t.key != "," {
			break
		}
	}
	return false
}

// maxPrivilegeTokens is more than a list of all privileges takes, and keeps the look ahead short.
const maxPrivilegeTokens = 48

func (p *parser) privilege() Name {
	name := Name{Pos: p.pos()}
	var words []string
	for len(words) == 0 || p.tok.kind == wordToken && !p.isAny("on", "to", "from") {
		words = append(words, p.take(wordToken, "a privilege"))
	}
	if p.is("(") {
		fail(p.pos(), sqlerr.Unsupported("a privilege on some columns").WithHint("Create a view of those columns, and grant SELECT on that."))
	}
	name.Name = strings.ToUpper(lower(strings.Join(words, " ")))
	return name
}
