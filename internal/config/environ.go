package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/otelsink/otelsink/internal/terminal"
)

const prefix = "OTELSINK_"

// serviceLink matches the NAME=value pairs that Kubernetes adds to every pod
// for a Service named otelsink or otelsink-something.
var serviceLink = regexp.MustCompile(`^` + prefix + `(PORT=|\w+_PORT=(tcp|udp|sctp)://|(\w+_)?(SERVICE_HOST|SERVICE_PORT\w*|PORT_\d+_\w+)=)`)

// variable returns the name of a flag's environment variable.
func variable(flag string) string {
	return prefix + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// flagOf is the inverse of variable.
func flagOf(variable string) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(variable, prefix), "_", "-"))
}

// variables indexes NAME=value pairs. The last of a name wins.
func variables(environ []string) map[string]string {
	env := make(map[string]string, len(environ))
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return env
}

// unknownVariables describes each OTELSINK_* variable that sets nothing.
// Values are left out, as one may be a secret under a misspelt name.
func unknownVariables(env map[string]string) []string {
	var warnings []string
	known := names(allSettings(), func(s setting) string { return variable(s.name) })
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if strings.HasPrefix(name, prefix) && !slices.Contains(known, name) && !serviceLink.MatchString(name+"="+env[name]) {
			warnings = append(warnings, fmt.Sprintf("%q is not a setting and is ignored; the nearest is %s", name, terminal.Nearest(strings.ToUpper(name), known)))
		}
	}
	return warnings
}

// Getenv returns a function like os.Getenv that reads environ.
func Getenv(environ []string) func(string) string {
	env := variables(environ)
	return func(name string) string { return env[name] }
}
