package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"log/slog"
	"maps"
	"strings"

	"github.com/xdg-go/scram"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// Administrator is the role that a new database has.
const Administrator = "postgres"

// These are PostgreSQL's choices.
const (
	scramIterations = 4096
	scramSaltBytes  = 16
)

// Verifier returns a role's SCRAM secret, in the text form of PostgreSQL's pg_authid.
func (e *Engine) Verifier(user string) (string, bool) {
	role := e.store.Catalog().Role(user)
	if role == nil {
		return "", false
	}
	return role.Verifier, true
}

// GeneratedPassword returns the Administrator's password if Open has just made
// it up, and otherwise nothing. Only its verifier is stored.
func (e *Engine) GeneratedPassword() string { return e.generatedPassword }

func (e *Engine) ensureAdministrator(ctx context.Context, password string, logger *slog.Logger) error {
	if verifier, ok := e.Verifier(Administrator); ok {
		if password != "" && !verifies(verifier, password) {
			logger.Warn("the password given is not in effect: the database keeps the one that it was created with", "user", Administrator)
		}
		return nil
	}
	if password == "" {
		password = strings.ToLower(rand.Text())
		e.generatedPassword = password
	}
	salt := make([]byte, scramSaltBytes)
	rand.Read(salt)
	verifier, err := makeVerifier(password, salt)
	if err != nil {
		return err
	}
	txn := e.store.Begin()
	defer txn.Rollback()
	first := catalog.Change{
		Schemas: []*catalog.Schema{{ID: e.store.NewID(), Name: catalog.DefaultSchema, Comment: "standard public schema"}},
		Roles:   []*catalog.Role{{ID: catalog.Administrator, Name: Administrator, Verifier: verifier, Login: true, Superuser: true, CreateDB: true, CreateRole: true, DecoyKey: rand.Text()}},
	}
	if err := txn.Alter(first); err != nil {
		return err
	}
	return txn.Commit(ctx)
}

// alterRole changes the settings with which a role's later sessions start.
func (x *execution) alterRole(st *sql.AlterRole) error {
	if err := x.beginWriting("ALTER ROLE"); err != nil {
		return err
	}
	role := x.definitions().Role(cmp.Or(st.Role.Name, x.user))
	if role == nil {
		return at(st.Role, sqlerr.New(sqlerr.UndefinedObject, "role %q does not exist", st.Role.Name))
	}
	changed := *role
	changed.Settings = map[string]string{}
	maps.Copy(changed.Settings, role.Settings)
	set, ok := st.Change.(*sql.Set)
	if !ok {
		set = &sql.Set{Name: st.Change.(*sql.Reset).Name}
	}
	if !ok && set.Name == "all" {
		clear(changed.Settings)
	} else if value, err := valueOf(set); err != nil {
		return err
	} else if changed.Settings[set.Name] = value; set.Values == nil {
		delete(changed.Settings, set.Name)
	}
	for _, option := range set.More {
		changed.Settings[option.Name] = option.Value
	}
	// A setting that failed at login would lock the role out.
	if _, err := startupSettings(x.engine.defaults, &changed, nil); err != nil {
		return err
	}
	return x.apply(catalog.Change{Roles: []*catalog.Role{&changed}})
}

func makeVerifier(password string, salt []byte) (string, error) {
	client, err := scram.SHA256.NewClient("", password, "")
	if err != nil {
		// PostgreSQL and its drivers use a password that SASLprep refuses as it is.
		if client, err = scram.SHA256.NewClientUnprepped("", password, ""); err != nil {
			return "", err
		}
	}
	keys, err := client.GetStoredCredentialsWithError(scram.KeyFactors{Salt: string(salt), Iters: scramIterations})
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", scramIterations, encode(salt), encode(keys.StoredKey), encode(keys.ServerKey)), err
}

// verifies reports whether makeVerifier made verifier from password.
func verifies(verifier, password string) bool {
	_, rest, _ := strings.Cut(verifier, ":")
	encodedSalt, _, _ := strings.Cut(rest, "$")
	salt, err := base64.StdEncoding.DecodeString(encodedSalt)
	if err != nil {
		return false
	}
	again, err := makeVerifier(password, salt)
	return err == nil && again == verifier
}
