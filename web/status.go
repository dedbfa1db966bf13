package web

import (
	"bytes"
	"context"
	"embed"
	"html/template"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/pgch/pgch/engine"
	"github.com/pgch/pgch/sqlerr"
)

//go:embed status.html status.css status.js
var assets embed.FS

var pageTemplate = template.Must(template.ParseFS(assets, "status.html"))

// contentPolicy lets the page load only its own two files.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; frame-ancestors 'none'"

// sections are the page's tables. A heading that starts with # marks a column of numbers.
var sections = []section{
	{Title: "Tables", Empty: "There are no tables yet.", query: `
		SELECT ` + shortName + ` AS "Name", engine AS "Engine", to_char(total_rows, ` + grouped + `) AS "#Rows", formatReadableSize(total_bytes) AS "#Size", parts AS "#Parts",
		       if(total_bytes > 0, concat(toString(round(total_bytes_uncompressed / total_bytes, 1)), 'x'), '') AS "#Compression"
		FROM system.tables WHERE has_own_data ORDER BY total_bytes DESC, database, name LIMIT 200`},
	{Title: "Running statements", Empty: "None.", query: `
		SELECT "user" AS "User", round(elapsed, 1) AS "#Seconds", to_char(read_rows, ` + grouped + `) AS "#Rows read", ` + progress + `,
		       formatReadableSize(memory_usage) AS "#Memory", left(query, 1000) AS "Statement"
		FROM system.processes WHERE pid <> pg_backend_pid() ORDER BY elapsed DESC LIMIT 100`},
	{Title: "Backfills", query: `
		SELECT filling AS "View", round(elapsed, 1) AS "#Seconds", to_char(read_rows, ` + grouped + `) AS "#Rows read", ` + progress + `
		FROM system.processes WHERE filling <> '' ORDER BY elapsed DESC`},
	{Title: "Merges", Empty: "None.", query: `
		SELECT ` + shortName + ` AS "Table", partition AS "Partition", num_parts AS "#Parts", formatReadableSize(total_size_bytes_compressed) AS "#Size",
		       round(elapsed, 1) AS "#Seconds", concat(toString(round(100 * progress)), '%') AS "#Done"
		FROM (SELECT *, "table" AS name FROM system.merges) AS m ORDER BY elapsed DESC`},
	{Title: "Replicas", query: `
		SELECT ` + shortName + ` AS "Table", replica_name AS "Replica", absolute_delay AS "#Seconds behind", queue_size AS "#Commits behind",
		       concat(toString(active_replicas), ' of ', toString(total_replicas)) AS "#Live replicas", if(is_readonly, 'read-only', '') AS "State"
		FROM (SELECT *, "table" AS name FROM system.replicas) AS r ORDER BY absolute_delay DESC, database, name LIMIT 200`},
	{Title: "Slowest recent statements", query: `
		SELECT "user" AS "User", query_duration_ms AS "#ms", to_char(read_rows, ` + grouped + `) AS "#Rows read", left(query, 300) AS "Statement", left(exception, 300) AS "Error"
		FROM system.query_log WHERE event_time > now() - INTERVAL 1 HOUR AND query_duration_ms >= 100 ORDER BY query_duration_ms DESC LIMIT 5`},
}

const (
	shortName = `if(database = 'default', name, concat(database, '.', name))`
	grouped   = `'FM999,999,999,999,999,990'`
	progress  = `if(total_rows_approx > 0, concat(toString(intDiv(100 * least(read_rows, total_rows_approx), total_rows_approx)), '%'), '') AS "#Done"`
)

// section is left out when it has no rows, unless Empty says so in words.
type section struct {
	Title, Empty, query string
	Headings            []cell
	Rows                [][]cell
}

type cell struct {
	Text    string
	Numeric bool
}

type page struct {
	User, Version, Time string
	Graph               *graph
	Sections            []section
}

// statusPage shows the system tables as the user who has logged in may see them.
type statusPage struct {
	engine *engine.Engine
	logger *slog.Logger
	// requireTLS keeps passwords off a plain connection.
	requireTLS bool
	samples    samples
}

func (p *statusPage) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if p.requireTLS && r.TLS == nil {
		http.Redirect(w, r, "https://"+r.Host+"/", http.StatusFound)
		return
	}
	user, password, given := r.BasicAuth()
	if !given || !p.engine.CheckPassword(user, password) {
		if given {
			p.logger.Warn("password authentication failed for the status page", "user", user, "client", r.RemoteAddr)
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="pgch", charset="UTF-8"`)
		http.Error(w, "Log in with a user of the database.", http.StatusUnauthorized)
		return
	}
	var html bytes.Buffer
	content, err := p.read(r.Context(), user)
	if err == nil {
		err = pageTemplate.Execute(&html, content)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("Cache-Control", "no-store")
	html.WriteTo(w)
}

func (p *statusPage) read(ctx context.Context, user string) (*page, error) {
	startup := map[string]string{"application_name": "status page", "dialect": "postgres"}
	session, err := p.engine.NewSession(user, "postgres", startup, func(string, *sqlerr.Error) {})
	if err != nil {
		return nil, err
	}
	defer session.Close()
	if err := session.LeaveUnlogged(); err != nil {
		return nil, err
	}
	content := &page{User: user, Version: engine.Version(), Time: time.Now().UTC().Format("2006-01-02 15:04:05 UTC")}
	if content.Graph, err = p.samples.graph(ctx, session, user); err != nil {
		return nil, err
	}
	for _, s := range sections {
		answer, err := session.Ask(ctx, s.query)
		if err != nil {
			return nil, err
		}
		if s.fill(answer); s.Rows != nil || s.Empty != "" {
			content.Sections = append(content.Sections, s)
		}
	}
	return content, nil
}

func (s *section) fill(answer engine.Answer) {
	for _, field := range answer.Fields {
		text, numeric := strings.CutPrefix(field.Name, "#")
		s.Headings = append(s.Headings, cell{text, numeric})
	}
	for _, values := range answer.Rows {
		row := make([]cell, len(values))
		for i, value := range values {
			row[i] = cell{value, s.Headings[i].Numeric}
		}
		s.Rows = append(s.Rows, row)
	}
}
