package engine

import (
	"bufio"
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/pgch/pgch/engine/files"
	"github.com/pgch/pgch/formats/registry"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

const copyMessageBytes = 64 << 10

// copiesFile reports whether a COPY carries a file as file() reads it, and not one of PostgreSQL's formats.
func copiesFile(st *sql.Copy) bool {
	return slices.ContainsFunc(st.Options, func(option sql.Option) bool {
		_, own := copyFormats[strings.ToLower(option.Value)]
		return option.Name == "file" || option.Name == "format" && !own
	})
}

// copiedFile reads the options of such a COPY, and applies those that are settings.
func (x *execution) copiedFile(st *sql.Copy) (spec files.Spec, err error) {
	spec.Path = "STDIN"
	for i, option := range st.Options {
		_, isSetting := registry.Settings()[option.Name]
		switch {
		case slices.ContainsFunc(st.Options[:i], func(earlier sql.Option) bool { return earlier.Name == option.Name }):
			err = sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options")
		case option.Name == "format" && strings.EqualFold(option.Value, "json"):
			spec.Format, err = registry.Named("JSONEachRow")
		case option.Name == "format":
			if spec.Format, err = registry.Named(option.Value); err != nil {
				err = sqlerr.New(sqlerr.InvalidParameterValue, "COPY format %q not recognized", option.Value).
					WithHint("%s COPY also has text, csv, binary and json.", sqlerr.From(err).Hint)
			}
		case option.Name == "file" && st.From:
			spec.Path = option.Value
		case option.Name == "compression" && st.From:
			spec.Compression = option.Value
		case !isSetting:
			err = sqlerr.New(sqlerr.SyntaxError, "option %q not recognized for this format and direction", option.Name)
		case !option.HasValue:
			err = sqlerr.New(sqlerr.SyntaxError, "%s requires a parameter", option.Name)
		default:
			err = x.applySettings(st.Options[i : i+1])
		}
		if err != nil {
			return spec, at(option, err)
		}
	}
	if spec.Format == nil {
		if spec.Format = registry.ForFile(spec.Path); spec.Format == nil {
			return spec, sqlerr.New(sqlerr.InvalidParameterValue, "the name %q does not tell the file's format", spec.Path).WithHint("Add the option FORMAT.")
		}
	}
	return spec, nil
}

// isLines reports whether the data can travel as COPY's text.
func isLines(spec files.Spec) bool {
	return spec.Format.Text && spec.Path == "STDIN" && spec.Compression == ""
}

func (x *execution) copyFileIn(st *sql.Copy, to destination) (int64, error) {
	spec, err := x.copiedFile(st)
	if err != nil {
		return 0, err
	}
	spec.Fields, to.gaps = to.fields(), to.defaulted(len(to.positions))
	inputs := slices.Concat(spec.Fields, files.GapFields(to.gaps))
	rows, err := x.load(to, inputs, func(load *mv.Load) error {
		x.spoke = true
		data, err := x.client.CopyIn(x.ctx, !isLines(spec), len(spec.Fields))
		if err != nil {
			return err
		}
		if isLines(spec) {
			data = &unmarkedReader{r: bufio.NewReaderSize(data, copyMessageBytes), last: '\n'}
		}
		t := files.FromReader(data, spec, x.formatSettings())
		t.Defaulted = to.gaps
		if err := x.run(planOf(inputs, t.Relation("").From).Root, load.Add); err != nil {
			return err
		}
		// A format may know its end before the client has said that all went well.
		_, err = io.Copy(io.Discard, data)
		return err
	})
	return rows, to.explain("COPY", err)
}

// unmarkedReader leaves out the last line if that is \. which psql sends after data in a script.
type unmarkedReader struct {
	r    *bufio.Reader
	last byte
}

func (u *unmarkedReader) Read(p []byte) (int, error) {
	const longest = len("\\.\r\n")
	rest, err := u.r.Peek(longest + 1)
	switch {
	case err == nil:
		p = p[:min(len(p), u.r.Buffered()-longest)]
	case err != io.EOF:
		return 0, err
	case u.last == '\n' && string(bytes.TrimRight(rest, "\r\n")) == `\.`:
		return 0, io.EOF
	default:
		p = p[:min(len(p), 1)]
	}
	n, err := u.r.Read(p)
	if n > 0 {
		u.last = p[n-1]
	}
	return n, err
}

func (x *execution) copyFileOut(st *sql.Copy, plan *planner.Plan) (int64, error) {
	spec, err := x.copiedFile(st)
	if err != nil {
		return 0, err
	}
	x.spoke = true
	send, err := x.client.CopyOut(!isLines(spec), len(plan.Fields))
	if err != nil {
		return 0, err
	}
	spec.Fields = plan.Fields
	return x.writeFile(&copyWriter{text: spec.Format.Text, send: send}, spec, plan)
}

// copyWriter cuts a file into COPY's messages. Clients expect one for each line of a text.
type copyWriter struct {
	text bool
	send func([]byte) error
	// partial is the start of a line.
	partial []byte
}

func (w *copyWriter) Write(p []byte) (int, error) {
	messages := slices.Chunk(p, copyMessageBytes)
	if w.text {
		messages = bytes.Lines(p)
	}
	for message := range messages {
		if w.text && (len(w.partial) > 0 || message[len(message)-1] != '\n') {
			if w.partial = append(w.partial, message...); message[len(message)-1] != '\n' {
				break
			}
			message, w.partial = w.partial, w.partial[:0]
		}
		if err := w.send(message); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}
