package auth

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	krbconfig "github.com/jcmturner/gokrb5/v8/config"
)

// maxIncludeDepth ends a loop of files that include each other.
const maxIncludeDepth = 8

var (
	includeLine = regexp.MustCompile(`^(include|includedir)\s+([^=\s].*)$`)
	sectionLine = regexp.MustCompile(`^\[(.*)\]`)
	comment     = regexp.MustCompile(`(^|\s)[#;].*`)
	// includedName matches the files of an includedir that MIT Kerberos reads.
	includedName = regexp.MustCompile(`^([\w-]+|[^.].*\.conf)$`)
)

// loginDefaults are the keys of [libdefaults] that bear on a login.
var loginDefaults = []string{
	"default_realm", "dns_lookup_kdc", "udp_preference_limit", "ticket_lifetime", "renew_lifetime", "clockskew",
	"default_tkt_enctypes", "default_tgs_enctypes", "canonicalize", "forwardable", "noaddresses",
}

// A krb5Conf gathers what a login needs from a krb5.conf and its includes. gokrb5
// cannot be given the file itself: it follows no includes, keeps only the last
// [realms], refuses values that MIT Kerberos allows, and panics on nested blocks.
type krb5Conf struct {
	defaults, domains map[string]string
	kdcs              map[string][]string
}

// readKrb5Conf returns the configuration, and a text that changes when it does.
func (f File) readKrb5Conf() (*krbconfig.Config, string, error) {
	conf := krb5Conf{defaults: map[string]string{}, domains: map[string]string{}, kdcs: map[string][]string{}}
	if err := conf.add(f, 0); err != nil {
		return nil, "", err
	}
	keepFirst(conf.defaults, "dns_lookup_kdc", "true") // MIT's default
	text := "[libdefaults]\n"
	for key, value := range conf.defaults {
		text += key + " = " + strings.ReplaceAll(value, ",", " ") + "\n"
	}
	text += "[realms]\n"
	for realm, kdcs := range conf.kdcs {
		text += realm + " = {\nkdc = " + strings.Join(kdcs, "\nkdc = ") + "\n}\n"
	}
	cfg, err := krbconfig.NewFromString(text)
	if err != nil {
		return nil, "", f.errorf("%v", err)
	}
	if len(cfg.LibDefaults.DefaultTktEnctypeIDs) == 0 || len(cfg.LibDefaults.DefaultTGSEnctypeIDs) == 0 {
		return nil, "", f.errorf("default_tkt_enctypes and default_tgs_enctypes must name a supported type in full, such as aes256-cts-hmac-sha1-96")
	}
	cfg.DomainRealm = conf.domains
	return cfg, fmt.Sprint(conf), nil
}

func (c krb5Conf) add(f File, depth int) error {
	content, err := f.read()
	if err != nil {
		return err
	}
	var path []string // the section, and the blocks that are open in it
	for i, written := range strings.Split(string(content), "\n") {
		line := strings.TrimSpace(comment.ReplaceAllString(written, ""))
		include, section := includeLine.FindStringSubmatch(line), sectionLine.FindStringSubmatch(line)
		key, value, isRelation := strings.Cut(line, "=")
		key, value = strings.TrimSpace(key), strings.Trim(value, " \t\"")
		switch {
		case include != nil:
			if err := c.include(include[1], include[2], depth+1); err != nil {
				return f.errorf("line %d: %s: %v", i+1, line, err)
			}
		case section != nil:
			path = []string{section[1]}
		case line == "" || line == "{" || path == nil:
		case line[0] == '}' && len(path) > 1:
			path = path[:len(path)-1]
		case !isRelation:
			return f.errorf("line %d is not NAME = VALUE", i+1)
		case value == "{" || (value == "" && len(path) == 1 && path[0] == "realms"):
			path = append(path, key)
		case strings.ContainsAny(key+value, "{}"):
			// Only values that a login does not need have braces, such as %{uid}.
		default:
			c.set(path, key, value)
		}
	}
	return nil
}

func (c krb5Conf) set(path []string, key, value string) {
	switch {
	case len(path) == 1 && path[0] == "libdefaults" && slices.Contains(loginDefaults, key):
		keepFirst(c.defaults, key, value)
	case len(path) == 1 && path[0] == "domain_realm":
		keepFirst(c.domains, strings.ToLower(key), value)
	case len(path) == 2 && path[0] == "realms" && key == "kdc":
		c.kdcs[path[1]] = append(c.kdcs[path[1]], value)
	}
}

// keepFirst lets the first value of a key win, as MIT Kerberos does.
func keepFirst(values map[string]string, key, value string) {
	if _, set := values[key]; !set {
		values[key] = value
	}
}

func (c krb5Conf) include(directive, path string, depth int) error {
	if depth > maxIncludeDepth {
		return errors.New("the includes form a loop or nest too deeply")
	}
	if directive == "include" {
		return c.add(File{filepath.Base(path), path}, depth)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return fmt.Errorf("%w (fix: mount the folder too, or remove the line)", err)
	}
	for _, entry := range entries {
		if entry.IsDir() || !includedName.MatchString(entry.Name()) {
			continue
		}
		if err := c.add(File{entry.Name(), filepath.Join(path, entry.Name())}, depth); err != nil {
			return err
		}
	}
	return nil
}
