package output_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/otelsink/otelsink/internal/output"
)

func TestOnlyRowsCanBeAvro(t *testing.T) {
	avro := output.Formats[slices.IndexFunc(output.Formats, func(f output.Format) bool { return f.Encoding == output.Avro })]
	for _, layout := range output.Layouts {
		err := output.Config{Layout: layout, Format: avro}.Check()
		refused := err != nil && strings.Contains(err.Error(), "use the layout table")
		if refused == (layout == output.LayoutTable) {
			t.Errorf("the layout %s gives %v", layout.Name, err)
		}
	}
}
