package convert_test

import (
	"fmt"
	"testing"

	"github.com/otelsink/otelsink/pkg/convert"
)

// BenchmarkRows sets the table layout beside the default one.
func BenchmarkRows(b *testing.B) {
	for _, signal := range convert.Signals {
		for _, rows := range rowOutputs {
			for _, options := range []convert.Options{{Format: rows.Format}, rows} {
				b.Run(fmt.Sprintf("signal=%v/out=%v/layout=%v", signal, options.Format, options.Layout), func(b *testing.B) {
					benchmarkPath(b, signal, 100, protobufInput, options)
				})
			}
		}
	}
}
