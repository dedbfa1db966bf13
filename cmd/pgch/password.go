package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pgch/pgch/engine"
)

// resetPasswordCommand needs no login: whoever can open the data folder can read all of it anyway.
type resetPasswordCommand struct {
	Data string `default:"./pgch-data" placeholder:"DIR" help:"The data folder, whose server must be stopped (default ${default})."`
	User string `arg:"" optional:"" default:"postgres" help:"Whose password to replace (default ${default})."`
}

func (cmd resetPasswordCommand) Run(ctx context.Context, c console) (err error) {
	if _, err := os.Stat(filepath.Join(cmd.Data, "meta")); err != nil {
		return fmt.Errorf("--data: %q holds no database: %w", cmd.Data, err)
	}
	db, err := engine.Open(engine.Options{Dir: cmd.Data})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	given := os.Getenv(passwordVariable)
	password, err := db.ResetPassword(ctx, cmd.User, given)
	if err != nil {
		return err
	}
	if given != "" {
		password = "the one in " + passwordVariable
	}
	_, err = fmt.Fprintf(c.out, "The password of %s is now %s\n", cmd.User, password)
	return err
}
