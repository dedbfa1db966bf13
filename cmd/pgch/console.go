package main

import (
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const redrawInterval = 100 * time.Millisecond

// console is where a command writes: results to out, the log and progress to err.
type console struct{ out, err io.Writer }

// progressBar is drawn only on a terminal. A total of -1 is unknown.
func (c console) progressBar(total int64, options ...progressbar.Option) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total, append(options, progressbar.OptionSetWriter(c.err), progressbar.OptionSetVisibility(isTerminal(c.err)),
		progressbar.OptionThrottle(redrawInterval), progressbar.OptionClearOnFinish())...)
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

type logFlags struct {
	LogFormat string     `enum:"text,json" default:"text" placeholder:"FORMAT" help:"How the log on standard error is written: text (the default) or json."`
	LogLevel  slog.Level `default:"info" placeholder:"LEVEL" help:"The least that is logged: debug, info (the default), warn or error."`
}

func (f logFlags) logger(c console) *slog.Logger {
	options := &slog.HandlerOptions{Level: f.LogLevel}
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(c.err, options))
	}
	return slog.New(slog.NewTextHandler(c.err, options))
}
