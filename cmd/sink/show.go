package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/otelsink/otelsink/internal/deadletter"
	"github.com/otelsink/otelsink/internal/terminal"
)

type showCommand struct{ selection }

// Validate is called by kong.
func (c *showCommand) Validate() error { return c.require() }

func (c *showCommand) run(ctx context.Context, p process) error {
	store, err := openDeadLetters(ctx, p)
	if err != nil {
		return err
	}
	defer store.Close()

	var found *deadletter.Entry
	err = store.Each(ctx, c.filter(), func(e *deadletter.Entry) error {
		if found != nil {
			return fmt.Errorf("more than one letter matches, such as %s and %s (fix: choose one with --position)", found.Position(), e.Position())
		}
		found = e
		return nil
	})
	switch {
	case err != nil:
		return err
	case found == nil:
		return errors.New("no letter matches")
	case found.Omitted:
		return fmt.Errorf("%s holds only its cause, as DEAD_LETTER_PAYLOADS was omit", found.Position())
	case found.State != deadletter.Whole:
		return fmt.Errorf("%s is %s, and only a whole letter can be shown", found.Position(), found.State)
	}
	value, err := store.Value(ctx, found)
	if err != nil {
		return err
	}
	if isTerminal(p.stdout) {
		return writeEscaped(p.stdout, value)
	}
	_, err = p.stdout.Write(value)
	return err
}

// isTerminal takes any character device for a terminal.
func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err != nil || info.Mode()&os.ModeCharDevice != 0
}

// writeEscaped keeps the value's lines, and escapes all else that is unprintable.
func writeEscaped(w io.Writer, value []byte) error {
	out := bufio.NewWriter(w) // keeps the first error for Flush
	for line := range bytes.Lines(value) {
		_, _ = fmt.Fprintln(out, terminal.Safe(string(bytes.TrimSuffix(line, []byte("\n")))))
	}
	return out.Flush()
}
