package config

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// ErrDone is what [Parse] returns after printing the help or the version.
var ErrDone = errors.New("help or version printed")

// version is stamped by
// -ldflags "-X github.com/otelsink/otelsink/internal/config.version=...".
var version string

// Version returns the stamped version, else the one that Go recorded.
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// Parse fills cli, a pointer to a kong struct with a program's own flags. It returns
// the selected command, and environ with the settings that were given as flags,
// which thereby win. Unknown OTELSINK_* variables draw a warning on stderr. Values
// are checked later, by Load.
func Parse(cli any, name, description string, args, environ []string, stdout, stderr io.Writer) (command string, _ []string, err error) {
	done, settings := false, allSettings()
	flags := reflect.New(flagsType())
	parser, err := kong.New(cli,
		kong.Name(name),
		kong.Description(description),
		kong.Writers(stdout, stderr),
		kong.Exit(func(int) { done = true }),
		kong.Vars{"version": name + " " + Version()},
		kong.Embed(flags.Interface()),
		kong.Embed(&struct {
			Version kong.VersionFlag `help:"Show the version."`
		}{}),
		kong.WithHyphenPrefixedParameters(true), // or a password that begins with one is quoted in an error
	)
	if err != nil {
		return "", nil, err
	}
	ctx, err := parser.Parse(args)
	if done {
		return "", nil, ErrDone
	}
	if err != nil {
		return "", nil, err
	}
	for _, warning := range unknownVariables(variables(environ)) {
		_, _ = fmt.Fprintf(stderr, "%s: warning: %s\n", name, warning)
	}
	environ = slices.Clone(environ)
	for i, s := range settings {
		if given := flags.Elem().Field(i); !given.IsNil() && s.list {
			environ = append(environ, variable(s.name)+"="+kong.JoinEscaped(given.Interface().([]string), ','))
		} else if !given.IsNil() {
			environ = append(environ, variable(s.name)+"="+given.Elem().String())
		}
	}
	return ctx.Command(), environ, nil
}

func allSettings() (all []setting) {
	for _, g := range declarations() {
		all = append(all, g.settings...)
	}
	return all
}

// flagsType returns a kong struct with a field for each setting, which stays nil
// unless its flag is given.
func flagsType() reflect.Type {
	var fields []reflect.StructField
	for _, g := range declarations() {
		for _, s := range g.settings {
			kind, help := reflect.TypeFor[*string](), s.help
			if s.list {
				kind = reflect.TypeFor[[]string]()
			} else if s.placeholder == "" {
				kind = reflect.TypeFor[*Switch]()
			}
			if s.choices != nil {
				help += " One of " + strings.Join(s.choices, ", ") + "."
			}
			if s.initial != nil {
				help += fmt.Sprintf(" Default: %v.", s.initial)
			}
			tag := fmt.Sprintf("name:%q group:%q placeholder:%q help:%q", s.name, g.title, s.placeholder, help+" ($"+variable(s.name)+")")
			fields = append(fields, reflect.StructField{Name: fmt.Sprint("Setting", len(fields)), Type: kind, Tag: reflect.StructTag(tag)})
		}
	}
	return reflect.StructOf(fields)
}

// Switch is an on/off setting as written. A bare flag means "true".
type Switch string

// IsBool tells kong that the flag needs no value.
func (*Switch) IsBool() bool { return true }

// Decode keeps the text, so that a wrong one is reported with other problems.
func (s *Switch) Decode(ctx *kong.DecodeContext) error {
	*s = "true"
	if ctx.Scan.Peek().Type == kong.FlagValueToken {
		*s = Switch(ctx.Scan.Pop().String())
	}
	return nil
}
