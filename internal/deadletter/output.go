package deadletter

import "github.com/otelsink/otelsink/internal/output"

// An Output is the kind of records that a letter's items were to become, as the
// values of the settings. It is zero for a letter that does not say.
type Output struct {
	Layout, Format string
	// JSONNames is empty where the setting makes no difference.
	JSONNames string
}

// OutputOf returns the kind of records that cfg gives.
func OutputOf(cfg output.Config) Output {
	cfg = cfg.WithDefaults()
	o := Output{Layout: cfg.Layout.Name, Format: cfg.Format.Name}
	if cfg.Format.Encoding == output.JSON && cfg.Layout.TwoSpellings {
		o.JSONNames = "camel"
		if cfg.SnakeCase {
			o.JSONNames = "snake"
		}
	}
	return o
}

// Flags returns the command-line flags that choose this output.
func (o Output) Flags() string {
	flags := "--layout=" + o.Layout + " --format=" + o.Format
	if o.JSONNames != "" {
		flags += " --json-names=" + o.JSONNames
	}
	return flags
}
