package engine

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/xdg-go/scram"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// Administrator is the role that a new database has. It stays a superuser under that name.
const Administrator = "postgres"

// The first two are PostgreSQL's choices.
const (
	scramIterations = 4096
	scramSaltBytes  = 16
	// maxScramIterations bounds the work that a ready-made verifier can cause.
	maxScramIterations = 1 << 20
	maxPasswordBytes   = 1024
)

// Credentials returns what a user's password is checked against. One who has no valid password, or
// does not exist, gets some that look alike, stay the same, and that no password matches.
func (e *Engine) Credentials(user string) scram.StoredCredentials {
	cat := e.store.Catalog()
	role := cmp.Or(cat.Role(user), new(catalog.Role))
	stored, ok := parseVerifier(role.Verifier)
	if !ok {
		mac := hmac.New(sha256.New, []byte(cat.RoleByID(catalog.Administrator).DecoyKey))
		mac.Write([]byte(user))
		stored.KeyFactors = scram.KeyFactors{Salt: string(mac.Sum(nil)[:scramSaltBytes]), Iters: scramIterations}
	}
	if !ok || !role.ValidUntil.IsZero() && time.Now().After(role.ValidUntil) {
		stored.StoredKey = make([]byte, sha256.Size)
	}
	return stored
}

// CheckPassword reports whether a user could log in with a password. An unknown user takes as long.
func (e *Engine) CheckPassword(user, password string) bool {
	role := e.store.Catalog().Role(user)
	return matches(e.Credentials(user), password) && role != nil && role.Login
}

// GeneratedPassword returns the Administrator's password if Open has just made
// it up, and otherwise nothing. Only its verifier is stored.
func (e *Engine) GeneratedPassword() string { return e.generatedPassword }

func randomPassword() string { return strings.ToLower(rand.Text()) }

func (e *Engine) ensureAdministrator(ctx context.Context, password string) error {
	if role := e.store.Catalog().RoleByID(catalog.Administrator); role != nil {
		if password != "" && !e.CheckPassword(Administrator, password) {
			e.logger.Warn("the password given is not in effect: the database keeps its own, which ALTER USER or pgch reset-password changes", "user", Administrator)
		}
		return nil
	}
	if password == "" {
		password = randomPassword()
		e.generatedPassword = password
	}
	verifier, err := newVerifier(password)
	if err != nil {
		return err
	}
	return e.commitChange(ctx, entryMarks{}, catalog.Change{
		Schemas: []*catalog.Schema{{ID: e.store.NewID(), Name: catalog.DefaultSchema, Comment: "standard public schema"}},
		Roles: []*catalog.Role{{
			ID: catalog.Administrator, Name: Administrator, Verifier: verifier, DecoyKey: rand.Text(),
			Login: true, Superuser: true, CreateDB: true, CreateRole: true,
		}},
	})
}

// ResetPassword gives a user a password, or a random one if that is empty, and returns it.
// It also undoes all else that could keep the user out or from writing.
func (e *Engine) ResetPassword(ctx context.Context, user, password string) (_ string, err error) {
	role := e.store.Catalog().Role(user)
	if role == nil || role.ID.Predefined() {
		return "", errNoRole(user)
	}
	role, password = role.Clone(), cmp.Or(password, randomPassword())
	if role.Verifier, err = newVerifier(password); err != nil {
		return "", err
	}
	if role.Login, role.ValidUntil = true, (time.Time{}); role.Superuser {
		role.Settings = nil
	}
	return password, e.commitChange(ctx, entryMarks{}, catalog.Change{Roles: []*catalog.Role{role}})
}

// sealPasswords returns a statement with a verifier in place of any password, so that its text may be stored.
func sealPasswords(tree sql.Statement) (sql.Statement, error) {
	st, ok := tree.(*sql.DefineRole)
	if !ok || st.Password == nil || st.Password.Kind == sql.Null || st.Password.Text == "" {
		return tree, nil
	}
	verifier, err := verifierOf(st.Password)
	sealed := *st
	sealed.Password = &sql.Literal{Pos: st.Password.Pos, Kind: sql.String, Text: verifier}
	return &sealed, err
}

var md5Pattern = regexp.MustCompile(`^md5[0-9a-f]{32}$`)

// verifierOf returns what to store for a statement's PASSWORD, which may be a verifier already.
func verifierOf(password *sql.Literal) (string, error) {
	_, sealed := parseVerifier(password.Text)
	switch {
	case password.Kind == sql.Null || password.Text == "":
		return "", nil
	case len(password.Text) > maxPasswordBytes:
		return "", sqlerr.New(sqlerr.ProgramLimitExceeded, "a password can have at most %d bytes", maxPasswordBytes)
	case md5Pattern.MatchString(password.Text):
		return "", sqlerr.Unsupported("an MD5 password").WithHint("Give the password itself, or a SCRAM-SHA-256 verifier.")
	case sealed:
		return password.Text, nil
	}
	return newVerifier(password.Text)
}

func newVerifier(password string) (string, error) {
	salt := make([]byte, scramSaltBytes)
	rand.Read(salt)
	keys, err := deriveKeys(password, scram.KeyFactors{Salt: string(salt), Iters: scramIterations})
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", scramIterations, encode(salt), encode(keys.StoredKey), encode(keys.ServerKey)), err
}

func deriveKeys(password string, factors scram.KeyFactors) (scram.StoredCredentials, error) {
	client, err := scram.SHA256.NewClient("", password, "")
	if err != nil {
		// PostgreSQL and its drivers use a password that SASLprep refuses as it is.
		if client, err = scram.SHA256.NewClientUnprepped("", password, ""); err != nil {
			return scram.StoredCredentials{}, err
		}
	}
	return client.GetStoredCredentialsWithError(factors)
}

func matches(stored scram.StoredCredentials, password string) bool {
	keys, err := deriveKeys(password, stored.KeyFactors)
	return err == nil && hmac.Equal(keys.StoredKey, stored.StoredKey)
}

// verifierPattern is the form that RFC 5803 defines and PostgreSQL stores.
var verifierPattern = regexp.MustCompile(`^SCRAM-SHA-256\$(\d+):([^$]+)\$([^:]+):(.+)$`)

func parseVerifier(verifier string) (stored scram.StoredCredentials, ok bool) {
	parts := verifierPattern.FindStringSubmatch(verifier)
	if parts == nil {
		return stored, false
	}
	iterations, err1 := strconv.Atoi(parts[1])
	salt, err2 := base64.StdEncoding.DecodeString(parts[2])
	storedKey, err3 := base64.StdEncoding.DecodeString(parts[3])
	serverKey, err4 := base64.StdEncoding.DecodeString(parts[4])
	stored = scram.StoredCredentials{
		KeyFactors: scram.KeyFactors{Salt: string(salt), Iters: iterations}, StoredKey: storedKey, ServerKey: serverKey,
	}
	return stored, cmp.Or(err1, err2, err3, err4) == nil && iterations > 0 && iterations <= maxScramIterations &&
		len(storedKey) == sha256.Size && len(serverKey) == sha256.Size
}
