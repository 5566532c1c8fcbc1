package main

import (
	"context"
	"fmt"
)

type discardCommand struct{ selection }

// Validate is called by kong. It keeps a slip from closing every letter.
func (c *discardCommand) Validate() error { return c.require() }

func (c *discardCommand) run(ctx context.Context, p process) error {
	store, err := openDeadLetters(ctx, p)
	if err != nil {
		return err
	}
	defer store.Close()
	discarded, err := store.Discard(ctx, c.filter())
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(p.stdout, "%d discarded.\n", discarded)
	return err
}
