package web

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pgch/pgch/engine"
)

// A relation is known by its database and name with a dot between, as system.views spells it.
const (
	tablesQuery = `SELECT concat(database, '.', name), engine, total_rows FROM system.tables WHERE database <> 'system' ORDER BY 1`
	viewsQuery  = `
		SELECT concat(v.database, '.', v.name), v.kind, source, v.target, v.rows_in, v.rows_out, r.status,
		       if(v.kind = 'refreshable', r.exception, if(v.last_error = '', '', concat(formatDateTime(v.last_error_time, '%F %T'), ' ', v.last_error)))
		FROM (SELECT *, source FROM system.views LEFT ARRAY JOIN sources AS source) AS v
		LEFT JOIN system.view_refreshes r ON r.database = v.database AND r.view = v.name`
)

const (
	maxNodes = 150
	// A rate is taken over at least leastWindow, and over about fullWindow while the page is open.
	leastWindow, fullWindow = 300 * time.Millisecond, 5 * time.Second
)

type graph struct {
	Nodes []*node
	// Edges are SVG paths.
	Edges         []string
	Width, Height int
	// Hidden counts the relations that did not fit.
	Hidden int
}

// node is a table or a view.
type node struct {
	Name, Kind, Rate, Error string
	IsView                  bool
	X, Y                    int

	inputs []*node
	// written only rises as rows arrive, except in a table that neither feeds a trigger nor is fed by one.
	written int64
	column  int
}

type sample struct {
	taken   time.Time
	written map[string]int64
}

// samples keeps the last two of each user who is watching, since each may see other tables.
type samples struct {
	mu     sync.Mutex
	byUser map[string][2]sample
}

// swap records a sample, and returns the one to measure from, which is that sample if there is no other.
func (all *samples) swap(user string, now sample) sample {
	all.mu.Lock()
	defer all.mu.Unlock()
	maps.DeleteFunc(all.byUser, func(_ string, kept [2]sample) bool { return now.taken.Sub(kept[1].taken) > 3*fullWindow })
	kept, watching := all.byUser[user]
	if !watching {
		kept = [2]sample{now, now}
	} else if now.taken.Sub(kept[1].taken) >= fullWindow {
		kept = [2]sample{kept[1], now}
	}
	all.byUser[user] = kept
	return kept[0]
}

func (all *samples) graph(ctx context.Context, session *engine.Session, user string) (*graph, error) {
	for {
		nodes, err := readNodes(ctx, session)
		if err != nil {
			return nil, err
		}
		now := sample{time.Now(), map[string]int64{}}
		for _, n := range nodes {
			now.written[n.Name] = n.written
		}
		before := all.swap(user, now)
		window := now.taken.Sub(before.taken)
		if window < leastWindow {
			time.Sleep(leastWindow - window)
			continue
		}
		for _, n := range nodes {
			if was, known := before.written[n.Name]; known && n.written > was {
				n.Rate = rate(float64(n.written-was) / window.Seconds())
			}
		}
		return arrange(nodes), nil
	}
}

func rate(rows float64) string {
	switch {
	case rows >= 1e6:
		return fmt.Sprintf("%.1fM rows/s", rows/1e6)
	case rows >= 1e3:
		return fmt.Sprintf("%.1fK rows/s", rows/1e3)
	}
	return fmt.Sprintf("%.3g rows/s", rows)
}

func readNodes(ctx context.Context, session *engine.Session) (nodes []*node, err error) {
	tables, err := session.Ask(ctx, tablesQuery)
	if err != nil {
		return nil, err
	}
	views, err := session.Ask(ctx, viewsQuery)
	if err != nil {
		return nil, err
	}
	count := func(text string) int64 { n, _ := strconv.ParseInt(text, 10, 64); return n }
	byName := map[string]*node{}
	for _, row := range tables.Rows {
		n := &node{Name: strings.TrimPrefix(row[0], "default."), Kind: row[1], written: count(row[2])}
		byName[row[0]], nodes = n, append(nodes, n)
	}
	// Merges shrink a table, so its views' counters say better how many rows it gets.
	fed, read := map[*node]int64{}, map[*node]int64{}
	for _, row := range views.Rows {
		view, source, target := byName[row[0]], byName[row[2]], byName[row[3]]
		if view == nil {
			continue
		}
		if source != nil && source != view {
			if view.inputs = append(view.inputs, source); row[1] == "trigger" {
				read[source] = max(read[source], count(row[4]))
			}
		}
		if !view.IsView && target != nil && target != view {
			target.inputs, fed[target] = append(target.inputs, view), fed[target]+count(row[5])
		}
		view.IsView, view.Kind, view.written, view.Error = true, row[1]+" view", count(row[5]), row[7]
		if row[6] != "" {
			view.Kind = "refresh: " + row[6]
		}
	}
	maps.Copy(fed, read)
	for n, rows := range fed {
		if !n.IsView {
			n.written = rows
		}
	}
	return nodes, nil
}

const nodeWidth, nodeHeight, columnGap, rowGap = 230, 52, 70, 14

// arrange puts each node to the right of its inputs, and as near to their height as there is room.
func arrange(nodes []*node) *graph {
	linked := map[*node]bool{}
	for _, n := range nodes {
		for _, input := range n.inputs {
			linked[n], linked[input] = true, true
		}
	}
	if len(linked) > 0 { // the others are in the list of tables
		nodes = slices.DeleteFunc(nodes, func(n *node) bool { return !linked[n] && n.Rate == "" })
	}
	for _, n := range nodes {
		n.place()
	}
	slices.SortStableFunc(nodes, func(a, b *node) int { return cmp.Compare(a.column, b.column) })
	g := &graph{Nodes: nodes[:min(len(nodes), maxNodes)], Hidden: max(0, len(nodes)-maxNodes)}
	for rest := g.Nodes; len(rest) > 0; {
		count := slices.IndexFunc(rest, func(n *node) bool { return n.column != rest[0].column })
		if count < 0 {
			count = len(rest)
		}
		slices.SortStableFunc(rest[:count], func(a, b *node) int { return cmp.Compare(a.level(), b.level()) })
		free := 1
		for _, n := range rest[:count] {
			n.X, n.Y = 1+(n.column-1)*(nodeWidth+columnGap), max(free, n.level())
			free, g.Width, g.Height = n.Y+nodeHeight+rowGap, n.X+nodeWidth+1, max(g.Height, n.Y+nodeHeight+1)
			for _, input := range n.inputs {
				fromX, fromY, toY := input.X+nodeWidth, input.Y+nodeHeight/2, n.Y+nodeHeight/2
				g.Edges = append(g.Edges, fmt.Sprintf("M%d %dC%d %d %d %d %d %d", fromX, fromY, fromX+columnGap/2, fromY, n.X-columnGap/2, toY, n.X-2, toY))
			}
		}
		rest = rest[count:]
	}
	return g
}

// place finds a node's column, from 1. Refreshes may form a cycle, which it cuts where it enters.
func (n *node) place() int {
	if n.column == 0 {
		n.column = 1
		column := 1
		for _, input := range n.inputs {
			column = max(column, input.place()+1)
		}
		n.column = column
	}
	return n.column
}

// level is the height of the first input.
func (n *node) level() int {
	if len(n.inputs) == 0 {
		return 0
	}
	return n.inputs[0].Y
}

// Label is as much of the name as fits in the node.
func (n *node) Label() string {
	const fits = 26
	if name := []rune(n.Name); len(name) > fits {
		return string(name[:fits-1]) + "…"
	}
	return n.Name
}
