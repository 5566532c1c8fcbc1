package deadletter

import "github.com/otelsink/otelsink/pkg/convert"

// An Output is the kind of records that a letter's items were to become, as the
// values of the settings. It is zero for a letter that does not say.
type Output struct {
	Layout, Format string
	// JSONNames is empty where the setting makes no difference.
	JSONNames string
}

// OutputOf returns the kind of records that opts give.
func OutputOf(opts convert.Options) Output {
	o := Output{Layout: opts.Layout.String(), Format: opts.Format.String()}
	if opts.Format.JSON() && opts.Layout != convert.LayoutTable {
		o.JSONNames = "camel"
		if opts.SnakeCase {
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
