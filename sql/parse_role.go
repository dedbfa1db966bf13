package sql

import (
	"slices"
	"strconv"
	"strings"
)

// accessStatement reads the statements about roles and privileges, and returns nil at any other.
func (p *parser) accessStatement() Statement {
	at, verb := p.pos(), p.tok.key
	switch verb {
	case "grant", "revoke":
		return p.grant(at, nil)
	case "show":
		return p.showAccess(at)
	case "create", "alter", "drop", "reassign", "set":
	default:
		return nil
	}
	switch noun := p.peek(1).key; {
	case verb != "set" && verb != "reassign" && (noun == "role" || noun == "user" || noun == "group") && !p.isPhrase(verb, "user", "mapping", "for"):
		if p.acceptPhrase(verb, noun); verb == "create" {
			return p.createRole(&DefineRole{Pos: at, Create: true}, noun)
		} else if verb == "alter" {
			return p.alterRole(at, noun)
		}
		s := &DropRole{Pos: at, IfExists: p.acceptPhrase("if", "exists"), Roles: p.roles()}
		p.onCluster()
		return s
	case p.isPhrase("create", "or", "replace", "user"), p.isPhrase("create", "or", "replace", "role"):
		noun = p.peek(3).key
		p.acceptPhrase("create", "or", "replace", noun)
		return p.createRole(&DefineRole{Pos: at, Create: true, OrReplace: true}, noun)
	case p.acceptPhrase("alter", "default", "privileges"):
		return p.defaultPrivileges(at)
	case p.isPhrase("alter", "database") && p.peek(3).key == "owner":
		p.acceptPhrase("alter", "database")
		s := &Alter{Pos: at, Kind: SchemaObject, Name: p.objectName(SchemaObject)}
		s.Actions = p.alterActions()
		return s
	case p.acceptPhrase("set", "default", "role"):
		s := &DefineRole{Pos: at, Default: p.defaultRoles()}
		p.expect("to")
		s.Roles = p.roles()
		return s
	case p.acceptPhrase("drop", "owned", "by"):
		return &Owned{Pos: at, Roles: p.roles(), Cascade: p.cascade()}
	case p.acceptPhrase("reassign", "owned", "by"):
		s := &Owned{Pos: at, Roles: p.roles()}
		p.expect("to")
		s.To = new(p.roleName())
		return s
	}
	return nil
}

// roleName is role, with ClickHouse's names in single quotes.
func (p *parser) roleName() Name {
	if p.tok.kind != stringToken {
		return p.role()
	}
	text := p.stringLiteral()
	if text.Text == "" {
		malformed(text.Pos, "a name cannot be empty")
	}
	return Name{Pos: text.Pos, Name: text.Text}
}

func (p *parser) roles() []Name { return list(p, (*parser).roleName) }

func (p *parser) createRole(s *DefineRole, noun string) Statement {
	s.IfNeeded, s.OrReplace = p.acceptPhrase("if", "not", "exists"), s.OrReplace || p.acceptPhrase("or", "replace")
	s.Roles = p.roles()
	p.roleOptions(s)
	if noun == "user" && !slices.ContainsFunc(s.Flags, func(o Option) bool { return o.Name == "login" }) {
		s.Flags = append(s.Flags, Option{Pos: s.Pos, Name: "login", Value: "true", HasValue: true})
	}
	return s
}

func (p *parser) alterRole(at Pos, noun string) Statement {
	if p.is("all") {
		refuse(p.pos(), "ALTER ROLE ALL")
	}
	s := &DefineRole{Pos: at, IfNeeded: p.acceptPhrase("if", "exists"), Roles: p.roles()}
	p.onCluster()
	p.refusePhrase("in", "database")
	if revoke := p.acceptPhrase("drop", "user"); revoke || noun == "group" && p.acceptPhrase("add", "user") {
		return &GrantRole{Pos: at, Revoke: revoke, Roles: s.Roles, To: p.roles()}
	}
	if !p.isAny("set", "reset") || len(s.Roles) > 1 || s.IfNeeded {
		p.roleOptions(s)
		return s
	}
	change := p.sessionStatement()
	_, resets := change.(*Reset)
	if set, sets := change.(*Set); !resets && (!sets || set.Local) {
		malformed(Pos(change.Position()), "expected the name of a setting")
	}
	return &AlterRole{Pos: at, Role: s.Roles[0], Change: change}
}

func (p *parser) roleOptions(s *DefineRole) {
	p.onCluster()
	p.accept("with")
	for seen := map[string]bool{}; !p.atStatementEnd(); p.onCluster() {
		at := p.pos()
		option := p.roleOption(s)
		if seen[option] {
			malformed(at, "conflicting or redundant options")
		}
		seen[option] = true
	}
}

// roleOption reads one option, and returns a word for its kind.
func (p *parser) roleOption(s *DefineRole) string {
	at, word := p.pos(), p.tok.key
	if flag, negated := strings.CutPrefix(word, "no"); slices.Contains(roleFlags, flag) {
		p.advance()
		s.Flags = append(s.Flags, Option{Pos: at, Name: flag, Value: strconv.FormatBool(!negated), HasValue: true})
		return flag
	}
	switch {
	case p.accept("password"), p.acceptPhrase("encrypted", "password"):
		if s.Password = (&Literal{Pos: p.pos(), Kind: Null}); !p.accept("null") {
			s.Password = p.stringLiteral()
		}
		return "password"
	case p.accept("identified"):
		if p.accept("with") && !p.acceptAny("plaintext_password", "sha256_password", "double_sha1_password", "bcrypt_password", "scram_sha256_password") {
			refuse(p.pos(), "a way to log in other than a password")
		}
		p.expect("by")
		s.Password = p.stringLiteral()
		return "password"
	case p.isPhrase("not", "identified"):
		refuse(at, "logging in without a password")
	case p.acceptPhrase("valid", "until"):
		s.ValidUntil = p.stringLiteral()
	case p.acceptPhrase("connection", "limit"):
		if s.ConnectionLimit = p.signedLiteral(); s.ConnectionLimit == nil || s.ConnectionLimit.Kind != Integer {
			malformed(at, "CONNECTION LIMIT takes a whole number")
		}
	case s.Create && (p.acceptPhrase("in", "role") || p.acceptPhrase("in", "group")):
		s.In = p.roles()
	case s.Create && p.acceptAny("role", "user"):
		s.Members = p.roles()
		return "role"
	case s.Create && p.accept("admin"):
		s.Admins = p.roles()
	case !s.Create && p.acceptPhrase("rename", "to"):
		s.Rename = p.roleName()
	case p.acceptPhrase("default", "role"):
		s.Default = p.defaultRoles()
	case p.acceptPhrase("default", "database"):
		s.Database = p.name()
		return "database"
	case p.accept("settings"):
		if s.Settings = []Option{}; !p.accept("none") {
			p.refuseAny("a role's settings with ", "profile")
			s.Settings = list(p, (*parser).setting)
		}
	case p.acceptPhrase("host", "any"):
	default:
		p.refuseAny("a role with ", "host", "grantees", "sysid", "unencrypted", "min", "max", "readonly", "const", "writable", "changeable_in_readonly", "add", "drop", "modify")
		p.unexpected("an option of a role")
	}
	return word
}

func (p *parser) defaultRoles() *DefaultRoles {
	d := &DefaultRoles{All: p.accept("all")}
	if d.All && p.accept("except") || !d.All && !p.accept("none") {
		d.Roles = p.roles()
	}
	return d
}

func (p *parser) showAccess(at Pos) Statement {
	s := &ShowAccess{Pos: at}
	switch {
	case p.acceptPhrase("show", "grants"):
		if p.accept("for") {
			s.Roles = p.roles()
		}
	case p.acceptPhrase("show", "users"):
		s.What = ShowUsers
	case p.acceptPhrase("show", "roles"):
		s.What = ShowRoles
	case p.acceptPhrase("show", "current", "roles"), p.acceptPhrase("show", "enabled", "roles"):
		s.What = ShowCurrentRoles
	case p.acceptPhrase("show", "create", "user"), p.acceptPhrase("show", "create", "role"):
		if s.What = ShowCreateRole; !p.atStatementEnd() {
			s.Roles = p.roles()
		}
	default:
		return nil
	}
	return s
}
