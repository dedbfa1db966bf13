package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/cluster/ddl"
	"github.com/pgch/pgch/engine/settings"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

const commandCall = "command"

// onCluster has every node run the statement. Unless it is done, the caller is still to run it here.
func (x *execution) onCluster(on *sql.OnCluster) (tag string, done bool, err error) {
	if err := x.engine.checkCluster(on.Cluster); err != nil {
		return "", true, at(on, err)
	}
	switch x.statement.tree.(type) {
	case *sql.System, *sql.Kill:
		// They act on a running process, so a node that is down has no use for them.
		err = x.tellOthers()
		return "", err != nil, err
	case *sql.CreateTable, *sql.CreateView, *sql.CreateMaterializedView, *sql.CreateDictionary, *sql.CreateSchema, *sql.CreateIndex,
		*sql.Comment, *sql.Alter, *sql.RenameTables, *sql.Detach, *sql.Drop, *sql.Refresh, *sql.Truncate, *sql.Optimize, *sql.Delete, *sql.Update,
		*sql.DefineRole, *sql.AlterRole, *sql.DropRole, *sql.GrantRole, *sql.Grant, *sql.Owned:
		if x.engine.node == nil {
			return "", false, nil
		}
		tag, err = x.issue()
		return tag, true, err
	}
	if x.engine.node == nil {
		return "", false, nil
	}
	return "", true, at(on, sqlerr.Unsupported("ON CLUSTER for this statement"))
}

// entryOf returns the statement as other nodes get it.
func (x *execution) entryOf() (*ddl.Entry, error) {
	if len(x.planning.Params) > 0 {
		return nil, sqlerr.Unsupported("a parameter in a statement ON CLUSTER")
	}
	tree, err := sealPasswords(x.statement.tree)
	if err != nil {
		return nil, err
	}
	if x.statement.settings != nil {
		tree = &sql.WithSettings{Statement: tree, Settings: x.statement.settings}
	}
	e := &ddl.Entry{ID: rand.Text(), Text: sql.Format(tree), User: x.currentUser(), Database: x.database, Settings: x.settings.Differing(x.engine.defaults, travels)}
	e.Settings["timezone"] = x.settings.Get("timezone")
	e.Settings["dialect"] = x.definitionSettings().Dialect
	return e, nil
}

// travels reports whether a setting goes with a statement to other nodes. A timeout
// is the issuer's patience, and must not stop a statement on some nodes only.
func travels(p *settings.Parameter) bool {
	return !p.Fixed() && !strings.HasSuffix(p.Key, "_timeout") &&
		!slices.Contains([]string{settings.Role, settings.SessionUser, "max_execution_time", "application_name"}, p.Key)
}

// issue puts the statement in the log, and waits for the live nodes.
func (x *execution) issue() (string, error) {
	e := x.engine
	if x.status >= inBlock {
		return "", sqlerr.New(sqlerr.ActiveTransaction, "ON CLUSTER cannot run inside a transaction block")
	}
	if err := cmp.Or(x.checkWritable("ON CLUSTER", nil), x.checkClusterWide(x.statement.tree)); err != nil {
		return "", err
	}
	entry, err := x.entryOf()
	if err != nil {
		return "", err
	}
	if err := x.commitEarlier(); err != nil {
		return "", err
	}
	own := e.runner.expect(entry.ID)
	defer e.runner.expected.Delete(entry.ID)
	if err := e.ddl.Append(x.ctx, entry); err != nil {
		return "", err
	}
	ctx := x.ctx
	if seconds, _ := strconv.ParseInt(x.options.Get(settings.DDLTimeout), 10, 32); seconds == 0 {
		return commandOf(entry.Text), nil
	} else if seconds > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(seconds)*time.Second)
		defer cancel()
	}
	progress, err := e.ddl.Wait(ctx, entry.Number)
	if err != nil {
		return "", x.errUnfinished(progress, entry.Number, err)
	}
	tag := commandOf(entry.Text)
	select {
	case result := <-own:
		tag, x.notices = cmp.Or(result.tag, tag), append(x.notices, result.notices...)
	default:
	}
	var ran []cluster.Member
	var failures []error
	for _, m := range progress.Members {
		if progress.At[m.Number] < entry.Number {
			x.warn(sqlerr.New(sqlerr.Warning, "%s is down, and will run the statement when it returns", m.Name))
		} else if ran, failures = append(ran, m), append(failures, nil); progress.Failures[entry.Number][m.Number] != nil {
			failures[len(ran)-1] = &progress.Failures[entry.Number][m.Number].Error
		}
	}
	return tag, joinFailures(ran, failures)
}

// commitEarlier is for a statement that cannot be undone or tried again. It commits those before it in the same text.
func (x *execution) commitEarlier() error {
	x.close()
	if err := x.commit(x.ctx); err != nil {
		return err
	}
	x.begin()
	x.spoke = true
	return nil
}

// commandOf stands in for the tag of a statement that this node has not run itself.
func commandOf(text string) string {
	words := strings.SplitN(text, " ", 3)
	if words[0] == "DELETE" || words[0] == "UPDATE" {
		return words[0] + " 0"
	}
	return strings.Join(words[:min(2, len(words))], " ")
}

func (x *execution) errUnfinished(progress *ddl.Progress, n uint64, cause error) error {
	var late []string
	for _, m := range progress.Members {
		if progress.At[m.Number] < n {
			late = append(late, m.Name.String())
		}
	}
	err := sqlerr.From(cause)
	if x.ctx.Err() == nil {
		reason := fmt.Sprintf("%s has passed", settings.DDLTimeout)
		if _, lost := x.engine.node.Lease(); lost != nil {
			reason = lost.Error()
		}
		err = sqlerr.New(sqlerr.CompletionUnknown, "the statement has not finished on every node, and %s", reason)
	}
	return err.WithDetail("It is in the cluster's log, and will still run on %s.", strings.Join(late, ", ")).WithHint("See system.distributed_ddl_queue.")
}

// joinFailures returns the first of some members' errors, and says where each was. They may be nil.
func joinFailures(members []cluster.Member, failures []error) error {
	first := cmp.Or(failures...)
	if first == nil {
		return nil
	}
	joined := sqlerr.From(first)
	if !slices.ContainsFunc(failures, func(err error) bool { return err == nil || err.Error() != first.Error() }) {
		return joined
	}
	lines := make([]string, len(members))
	for i, m := range members {
		if lines[i] = fmt.Sprintf("On %s: done.", m.Name); failures[i] != nil {
			lines[i] = fmt.Sprintf("On %s: %v.", m.Name, failures[i])
		}
	}
	return joined.WithDetail("%s", strings.Join(lines, "\n"))
}

// tellOthers runs the statement on the other nodes that are live.
func (x *execution) tellOthers() error {
	node := x.engine.node
	if st, ok := x.statement.tree.(*sql.System); node == nil || ok && st.Command == sql.DropReplica {
		return nil
	}
	entry, err := x.entryOf()
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(slices.Clone(node.Members()), func(m cluster.Member) bool {
		if !m.Live {
			x.warn(sqlerr.New(sqlerr.Warning, "%s is down, and will not run the statement", m.Name))
		}
		return !m.Live || m.Number == node.Self().Number
	})
	failures := make([]error, len(others))
	var calls sync.WaitGroup
	for i, m := range others {
		calls.Go(func() { failures[i] = node.Ask(x.ctx, m, commandCall, entry, nil) })
	}
	calls.Wait()
	return joinFailures(others, failures)
}

// runCommand answers tellOthers.
func (e *Engine) runCommand(ctx context.Context, entry ddl.Entry) (tag string, err error) {
	s, st, err := e.sessionFor(&entry)
	if err != nil {
		return "", err
	}
	defer s.Close()
	return s.Execute(ctx, st, nil, noClient{}, true)
}
