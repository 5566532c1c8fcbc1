//go:build integration

package registrytest

import (
	"errors"
	"net/http"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
)

func TestApicurioRefusesAnIncompatibleSchema(t *testing.T) {
	client, err := sr.NewClient(sr.URLs(StartApicurio(t).URL), sr.HTTPClient(http.DefaultClient))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := client.RegisterSchema(t.Context(), "s", sr.Schema{Schema: `{"type":"record","name":"R","fields":[]}`}, -1, -1); err != nil {
		t.Fatal(err)
	}
	_, err = client.RegisterSchema(t.Context(), "s", sr.Schema{Schema: `{"type":"record","name":"R","fields":[{"name":"a","type":"int"}]}`}, -1, -1)
	if refusal, ok := errors.AsType[*sr.ResponseError](err); !ok || refusal.StatusCode != http.StatusConflict {
		t.Errorf("error %v, want a conflict", err)
	}
}
