package engine

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine/system"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/dict"
	"github.com/pgch/pgch/vexec/fn"
)

// dictionaries holds the copies that all sessions share, which have only committed rows.
type dictionaries struct {
	mu     sync.Mutex
	shared map[catalog.ID]*sharedDictionary
}

type sharedDictionary struct {
	definition *catalog.Dictionary
	// loading is full while a statement loads it. A channel lets others stop waiting.
	loading chan struct{}
	state   atomic.Pointer[system.DictionaryState]
}

// dictionaryCopies are those that one statement has read. The workers of a load each bind its views, at the same time.
type dictionaryCopies struct {
	mu sync.Mutex
	// byID has nil for one that the statement is part of the loading of.
	byID map[catalog.ID]*dict.Dictionary
}

// of returns a dictionary's place, or nil if cat, the latest catalog, does not have it as view does.
func (ds *dictionaries) of(cat *catalog.Snapshot, view *catalog.View) *sharedDictionary {
	current := func(id catalog.ID, d *catalog.Dictionary) bool {
		return cat.View(id) != nil && cat.View(id).Dictionary == d
	}
	ds.mu.Lock()
	defer ds.mu.Unlock()
	maps.DeleteFunc(ds.shared, func(id catalog.ID, d *sharedDictionary) bool { return !current(id, d.definition) })
	if !current(view.ID, view.Dictionary) {
		return nil
	}
	if ds.shared == nil {
		ds.shared = make(map[catalog.ID]*sharedDictionary)
	}
	if ds.shared[view.ID] == nil {
		ds.shared[view.ID] = &sharedDictionary{definition: view.Dictionary, loading: make(chan struct{}, 1)}
		ds.shared[view.ID].state.Store(new(system.DictionaryState))
	}
	return ds.shared[view.ID]
}

// dictionaryState is for system.dictionaries.
func (e *Engine) dictionaryState(view *catalog.View) *system.DictionaryState {
	if shared := e.dictionaries.of(e.store.Catalog(), view); shared != nil {
		return shared.state.Load()
	}
	return new(system.DictionaryState)
}

// due reports whether the dictionary must be loaded before it is used.
func (d *sharedDictionary) due() bool {
	state, lifetime := d.state.Load(), d.definition.MaxLifetime
	return state.Copy == nil || lifetime > 0 && int64(time.Since(state.Tried).Seconds()) >= lifetime
}

// findDictionary resolves a name that may start with a schema's. A bare one that is not on the
// search path may still be the name of just one dictionary, as it is when a definition computes it.
func findDictionary(names catalog.Resolver, written string) (*catalog.View, error) {
	schema, name, qualified := strings.Cut(written, ".")
	if !qualified {
		schema, name = "", written
	}
	if found, err := names.Resolve(schema, name); err == nil {
		if view := names.Catalog.View(found.ID); view != nil && view.Dictionary != nil {
			return view, nil
		}
	}
	var known []string
	var matches []*catalog.View
	for _, view := range names.Catalog.Views() {
		if view.Dictionary == nil || view.Detached {
			continue
		}
		if known = append(known, view.Name); view.Name == written {
			matches = append(matches, view)
		}
	}
	if len(matches) != 1 {
		return nil, sqlerr.New(sqlerr.UndefinedObject, "dictionary %q does not exist", written).Suggest(name, known)
	}
	return matches[0], nil
}

// BindDictionaryCall implements fn.Dictionaries.
func (x *execution) BindDictionaryCall(dictionary, function string, args []fn.Arg) (*fn.Call, error) {
	return x.bindDictionaryCall(dictionary, function, args, x.checkNamed)
}

func (x *execution) bindDictionaryCall(dictionary, function string, args []fn.Arg, check func(catalog.Privileges, catalog.ID) error) (*fn.Call, error) {
	view, err := findDictionary(x.resolver(), dictionary)
	if err == nil {
		err = check(catalog.Select, view.ID)
	}
	if err != nil {
		return nil, err
	}
	d, err := x.dictionary(view)
	if err != nil {
		return nil, err
	}
	return d.Bind(function, args)
}

// dictionaryRows serves a dictionary that is read as a table.
func (x *execution) dictionaryRows(view *catalog.View) (*column.Batch, error) {
	d, err := x.dictionary(view)
	if err != nil {
		return nil, err
	}
	return d.Rows(), nil
}

// dictionary returns the copy that the whole statement reads.
func (x *execution) dictionary(view *catalog.View) (d *dict.Dictionary, err error) {
	x.dictionaries.mu.Lock()
	defer x.dictionaries.mu.Unlock()
	d, seen := x.dictionaries.byID[view.ID]
	if seen && d == nil {
		return nil, sqlerr.New(sqlerr.InvalidObjectDefinition, "infinite recursion detected in the source of dictionary %q", view.Name)
	} else if seen {
		return d, nil
	}
	shared := x.engine.dictionaries.of(x.engine.store.Catalog(), view)
	switch {
	case shared == nil || strings.HasSuffix(view.Dictionary.Layout, "direct"):
		d, err = x.loadDictionary(view, false)
	case shared.due():
		d, err = x.reload(view, shared, false)
	default:
		d = shared.state.Load().Copy
	}
	if err != nil {
		return nil, err
	}
	if x.dictionaries.byID == nil {
		x.dictionaries.byID = make(map[catalog.ID]*dict.Dictionary)
	}
	x.dictionaries.byID[view.ID] = d
	return d, nil
}

// reload replaces a shared copy. Unless it is forced, an old copy serves while another statement
// loads, and for one more lifetime if loading fails.
func (x *execution) reload(view *catalog.View, shared *sharedDictionary, forced bool) (*dict.Dictionary, error) {
	if old := shared.state.Load().Copy; old != nil && !forced && len(shared.loading) > 0 {
		return old, nil
	}
	select {
	case shared.loading <- struct{}{}:
		defer func() { <-shared.loading }()
	case <-x.ctx.Done():
		return nil, x.ctx.Err()
	}
	state := *shared.state.Load()
	if !forced && !shared.due() {
		return state.Copy, nil
	}
	state.Tried = time.Now()
	loaded, err := x.loadDictionary(view, true)
	if x.ctx.Err() != nil {
		return nil, x.ctx.Err()
	}
	if state.Failure, state.Duration = err, time.Since(state.Tried); err == nil {
		state.Copy, state.Loaded = loaded, time.Now()
	}
	shared.state.Store(&state)
	if err != nil && (forced || state.Copy == nil) {
		return nil, err
	}
	return state.Copy, nil
}

// loadDictionary reads a source as last committed, or else as the statement's transaction has it.
func (x *execution) loadDictionary(view *catalog.View, committed bool) (*dict.Dictionary, error) {
	loader := x.newExecution(x.ctx, x.statement, x.process)
	defer loader.close()
	if committed {
		loader.held = x.engine.store.Snapshot()
		loader.storage = loader.held
	}
	loader.dictionaries.byID = map[catalog.ID]*dict.Dictionary{view.ID: nil}
	for id, d := range x.dictionaries.byID {
		if d == nil {
			loader.dictionaries.byID[id] = nil
		}
	}
	options := *x.engine.defaults
	options.Threads = 1 // so that the first row of a key is always the same one
	loader.use(&options)
	return loader.readDictionary(view)
}

// reloadDictionaries reloads the named dictionary or, given nil, all that have been loaded.
func (x *execution) reloadDictionaries(name *sql.TableName) error {
	views := slices.DeleteFunc(slices.Clone(x.catalog().Views()), func(v *catalog.View) bool {
		return v.Dictionary == nil || x.engine.dictionaryState(v).Tried.IsZero()
	})
	if name != nil {
		view, err := findDictionary(x.resolver(), strings.TrimPrefix(name.Schema+"."+name.Name, "."))
		if err == nil {
			err = x.checkNamed(catalog.Optimize, view.ID)
		}
		if err != nil {
			return at(name, err)
		}
		views = []*catalog.View{view}
	}
	for _, view := range views {
		if shared := x.engine.dictionaries.of(x.engine.store.Catalog(), view); shared != nil {
			if x.txn != nil {
				x.warn(sqlerr.New(sqlerr.ActiveTransaction, "dictionary %q is reloaded without this transaction's changes", view.Name))
			}
			if _, err := x.reload(view, shared, true); err != nil {
				return err
			}
		}
	}
	return nil
}
