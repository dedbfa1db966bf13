package cluster

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/pgch/pgch/sqlerr"
)

// Name is a node's place.
type Name struct{ Cluster, Shard, Replica string }

// Or fills the parts of a name that are empty from another.
func (n Name) Or(other Name) Name {
	return Name{cmp.Or(n.Cluster, other.Cluster), cmp.Or(n.Shard, other.Shard), cmp.Or(n.Replica, other.Replica)}
}

// Alone is the name of a server that was given none.
var Alone = Name{Cluster: "default", Shard: "1", Replica: "r1"}

func (n Name) String() string { return fmt.Sprintf("replica %s of shard %s", n.Replica, n.Shard) }

// validName leaves out the slash, which parts keys, and the braces of macros.
var validName = regexp.MustCompile(`^[\pL\pN_.:-]*$`)

// Check refuses a name that cannot be part of a key.
func (n Name) Check() error {
	for _, macro := range n.Macros() {
		if !validName.MatchString(macro.Value) || utf8.RuneCountInString(macro.Value) > 128 {
			return fmt.Errorf("the %s's name %q must be up to 128 letters, digits and _ . : -", macro.Name, macro.Value)
		}
	}
	return nil
}

// Macro is a name that stands in braces for a value.
type Macro struct{ Name, Value string }

// Macros returns the node's macros, by name.
func (n Name) Macros() []Macro {
	return []Macro{{"cluster", n.Cluster}, {"replica", n.Replica}, {"shard", n.Shard}}
}

// Expand replaces the node's macros in a text.
func (n Name) Expand(text string) (string, error) {
	var expanded strings.Builder
	for rest := text; ; {
		before, after, found := strings.Cut(rest, "{")
		if expanded.WriteString(before); !found {
			return expanded.String(), nil
		}
		var name string
		if name, rest, found = strings.Cut(after, "}"); !found {
			return "", sqlerr.New(sqlerr.SyntaxError, "a macro in %q has no closing brace", text)
		}
		value, err := n.Macro(name)
		if err != nil {
			return "", err
		}
		expanded.WriteString(value)
	}
}

// Macro returns the value of one of the node's macros.
func (n Name) Macro(name string) (string, error) {
	macros := n.Macros()
	names := make([]string, len(macros))
	for i, macro := range macros {
		if names[i] = macro.Name; macro.Name == name {
			return macro.Value, nil
		}
	}
	return "", sqlerr.New(sqlerr.UndefinedObject, "macro %q does not exist", name).WithHint("The macros are %s.", strings.Join(names, ", "))
}

// compareNames orders names as people number them: s2 comes before s10.
func compareNames(a, b string) int {
	const digits = "0123456789"
	stemA, stemB := strings.TrimRight(a, digits), strings.TrimRight(b, digits)
	numberA, numberB := strings.TrimLeft(a[len(stemA):], "0"), strings.TrimLeft(b[len(stemB):], "0")
	return cmp.Or(cmp.Compare(stemA, stemB), cmp.Compare(len(numberA), len(numberB)), cmp.Compare(numberA, numberB), cmp.Compare(a, b))
}
