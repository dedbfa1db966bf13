package pgcatalog

import (
	"cmp"
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn"
)

func init() {
	provideDefaultACLs()
	define(function{
		name: "acldefault", forms: "kind char, owner oid", result: "aclitem[]", compute: defaultItems,
		description: "The grants that a new object of some kind has.", example: "acldefault('n', 10)", answer: "{postgres=UC/postgres}",
	})
	fn.RegisterSet(fn.SetFunction{Name: "aclexplode", Signature: "aclexplode(acl)", Description: "A row for each privilege in an array of aclitem.", Bind: bindExplodeACL})
}

// acl returns an object's grants of some privileges as an array of aclitem, or NULL while they are the defaults.
func (r *Reader) acl(id catalog.ID, among catalog.Privileges) any {
	grants := r.Names.Catalog.Access(id).Grants
	return when(grants != nil, aclItems(r.Names.Catalog, grants, among))
}

// aclLetters has one for each of PostgreSQL's privileges, in the order of their bits.
const aclLetters = "arwdDxtUCTc"

func aclName(cat *catalog.Snapshot, id catalog.RoleID) string {
	name := cat.RoleName(id)
	if plainName.MatchString(name) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

var plainName = regexp.MustCompile(`^\w*$`)

func aclItems(cat *catalog.Snapshot, grants []catalog.Grant, among catalog.Privileges) (items []string) {
	for _, g := range grants {
		var letters string
		for p := range (g.Privileges & among).All() {
			letters += string(aclLetters[bits.TrailingZeros16(uint16(p))]) + either(g.Grantable&p != 0, "*", "")
		}
		if letters != "" {
			items = append(items, aclName(cat, g.To)+"="+letters+"/"+aclName(cat, g.By))
		}
	}
	return items
}

// defaultACL is all that one role's new objects of a kind get, in one schema or in all.
type defaultACL struct {
	oid, schema oid
	owner       catalog.RoleID
	kind        string
	items       []string
}

func defaultACLs(m *model) (all []*defaultACL) {
	taken := map[oid]bool{}
	for _, owner := range m.catalog.Roles() {
		places := map[string]*defaultACL{}
		for _, d := range owner.Defaults {
			if !m.catalog.Exists(d.In) {
				continue
			}
			key, grants := fmt.Sprint(owner.ID, d.In, d.OnSchemas), []catalog.Grant{d.Grant}
			among := either(d.OnSchemas, catalog.SchemaPrivileges, catalog.StandardPrivileges)
			if places[key] == nil {
				acl := &defaultACL{oid: hashedOID(firstDefaultACL, key, taken), owner: owner.ID, kind: either(d.OnSchemas, "n", "r")}
				if places[key], all = acl, append(all, acl); d.In != 0 {
					acl.schema = m.namespaceNamed[m.catalog.SchemaByID(d.In).Name].oid
				} else {
					grants = slices.Insert(grants, 0, catalog.Grant{To: owner.ID, By: owner.ID, Privileges: among})
				}
			}
			places[key].items = append(places[key].items, aclItems(m.catalog, grants, among)...)
		}
	}
	return all
}

func provideDefaultACLs() {
	provide("pg_default_acl", defaultACLs, values{
		"oid":             func(d *defaultACL) any { return d.oid },
		"defaclrole":      func(d *defaultACL) any { return d.owner },
		"defaclnamespace": func(d *defaultACL) any { return d.schema },
		"defaclobjtype":   func(d *defaultACL) any { return d.kind },
		"defaclacl":       func(d *defaultACL) any { return d.items },
	})
}

// defaultLetters are an owner's and then everyone's, by acldefault's letter for a kind of object.
var defaultLetters = map[string][2]string{
	"c": {}, "r": {"arwdDxt"}, "s": {"rwU"}, "d": {"CTc", "Tc"}, "f": {"X", "X"}, "l": {"U", "U"},
	"L": {"rw"}, "n": {"UC"}, "t": {"C"}, "F": {"U"}, "S": {"U"}, "T": {"U", "U"},
}

func defaultItems(r *Reader, a arguments) (any, error) {
	letters, ok := defaultLetters[a.text("kind")]
	if !ok {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized object type abbreviation: %s", a.text("kind"))
	}
	owner, items := aclName(r.Names.Catalog, catalog.RoleID(a.oid("owner"))), []string{}
	if letters[1] != "" {
		items = append(items, "="+letters[1]+"/"+owner)
	}
	if letters[0] != "" {
		items = append(items, owner+"="+letters[0]+"/"+owner)
	}
	return items, nil
}

var aclItemPattern = regexp.MustCompile(`^(\w*|(?:"[^"]*")+)=((?:[` + aclLetters + `X]\*?)*)/(\w+|(?:"[^"]*")+)$`)

func bindExplodeACL(env *fn.Env, args []fn.Arg) (*fn.SetCall, error) {
	list := typeNamed("aclitem[]").Type
	source, ok := env.Objects.(Source)
	if !ok || !fits(env, args, []*column.Type{list}) {
		return nil, nil
	}
	fields := []column.Field{
		{Name: "grantor", Type: column.TypeOID}, {Name: "grantee", Type: column.TypeOID},
		{Name: "privilege_type", Type: column.TypeString}, {Name: "is_grantable", Type: column.TypeBool},
	}
	r := source.Catalogs()
	return fn.RowsCall(fields, func() filling { return r.explodeACL }, list), nil
}

func (r *Reader) explodeACL(out, args []*column.Vector, row int) error {
	var items column.Vector
	column.Explode(&items, nil, args[0].Slice(row, row+1))
	for i := range items.Len {
		parts := aclItemPattern.FindStringSubmatch(items.Str(i))
		if parts == nil {
			return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid aclitem: %q", column.Excerpt(items.Str(i)))
		}
		grantee, errGrantee := r.aclRole(parts[1])
		grantor, errGrantor := r.aclRole(parts[3])
		if err := cmp.Or(errGrantee, errGrantor); err != nil {
			return err
		}
		for at, letter := range parts[2] {
			if letter == 'X' {
				push(out, grantor, grantee, "EXECUTE", strings.HasPrefix(parts[2][at+1:], "*"))
			} else if letter != '*' {
				for _, name := range catalog.Privileges(1 << strings.IndexRune(aclLetters, letter)).All() {
					push(out, grantor, grantee, name, strings.HasPrefix(parts[2][at+1:], "*"))
				}
			}
		}
	}
	return nil
}

// aclRole undoes aclName.
func (r *Reader) aclRole(name string) (oid, error) {
	if name == "" {
		return oid(catalog.Public), nil
	}
	if name[0] == '"' {
		name = strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
	}
	return r.roleOID(name)
}
