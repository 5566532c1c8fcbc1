//go:build integration

package integration

import (
	"context"
	"log"
	"os"
	"testing"

	"github.com/otelsink/otelsink/internal/testkit/kafkatest"
)

// kafka takes seconds to start, so the tests use it in turn.
var apache *kafkatest.Broker

// programs is a folder for what the tests build only once.
var programs string

func TestMain(m *testing.M) {
	var err error
	if apache, err = kafkatest.Start(context.Background(), kafkatest.Options{}); err != nil {
		log.Fatal(err)
	}
	defer apache.Close()
	programs, err = os.MkdirTemp("", "programs")
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = os.RemoveAll(programs) }()
	m.Run()
}

func newBroker(t *testing.T) broker {
	return broker{apache.Addr(), apache.Kill, func() { must(t, apache.Restart(context.Background())) }}
}
