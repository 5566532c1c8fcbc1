package exporter_test

import (
	"bytes"
	"context"
	"go/ast"
	"go/parser"
	"go/token"
	"net"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
	"github.com/otelsink/otelsink/pkg/exporter"
)

func TestEveryOptionIsUsedByATest(t *testing.T) {
	paths, err := filepath.Glob("*.go")
	must(t, err)
	var options []string
	used := map[string]bool{}
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		must(t, err)
		inTest := strings.HasSuffix(path, "_test.go")
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.FuncDecl:
				if !inTest && node.Recv == nil && strings.HasPrefix(node.Name.Name, "With") {
					options = append(options, node.Name.Name)
				}
			case *ast.SelectorExpr:
				if pkg, ok := node.X.(*ast.Ident); ok && inTest && pkg.Name == "exporter" {
					used[node.Sel.Name] = true
				}
			}
		}
	}
	if len(options) == 0 {
		t.Fatal("found no options")
	}
	for _, option := range options {
		if !used[option] {
			t.Errorf("no test in this folder uses exporter.%s", option)
		}
	}
}

// A tappedConn shows each request before it is sent.
type tappedConn struct {
	net.Conn
	see func(request []byte)
}

func (c tappedConn) Write(request []byte) (int, error) {
	c.see(request)
	return c.Conn.Write(request)
}

func TestClientIDIsInEveryRequest(t *testing.T) {
	for want, opts := range map[string][]exporter.Option{"otel-kafka-exporter": nil, "billing-7": {exporter.WithClientID("billing-7")}} {
		var named, unnamed atomic.Int64
		see := func(request []byte) {
			if bytes.Contains(request, []byte(want)) {
				named.Add(1)
			} else {
				unnamed.Add(1)
			}
		}
		tap := exporter.WithKafkaOptions(kgo.Dialer(func(ctx context.Context, network, host string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, host)
			if err != nil {
				return nil, err
			}
			return tappedConn{conn, see}, nil
		}))
		rig := sinktest.NewFake(t)
		must(t, ours(t, rig, append(opts, tap)...).export(rig.Ctx, convert.Logs, requests(t, 1, nil)))
		if named.Load() == 0 || unnamed.Load() > 0 {
			t.Errorf("%d requests hold %q, and %d do not", named.Load(), want, unnamed.Load())
		}
	}
}
