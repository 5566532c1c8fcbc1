package delivery

import (
	"testing"

	"github.com/otelsink/otelsink/internal/otlp"
)

func TestACauseQuotesNothingOfAnOmittedPayload(t *testing.T) {
	invalid := otlp.PanicError(`bad "token" \`)
	if got, want := (Config{Payloads: PayloadsOmit}).causeOf(invalid), "the converter panicked: (withheld)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := (Config{}).causeOf(invalid); got != invalid.Error() {
		t.Errorf("without rules, got %q", got)
	}
}
