package config

import (
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/route"
)

// Problems lists everything that is wrong with the settings. Each entry is one
// line that names a setting and what it allows.
type Problems []string

func (p Problems) Error() string { return strings.Join(p, "\n") }

// A checker interprets settings and collects their problems.
type checker struct {
	env      map[string]string
	problems Problems
}

func (c *checker) fail(flag, format string, args ...any) {
	c.problems = append(c.problems, fmt.Sprintf("%s (--%s): %s", variable(flag), flag, fmt.Sprintf(format, args...)))
}

// text returns a setting as it was written, or "".
func (c *checker) text(flag string) string { return c.env[variable(flag)] }

// A value is one setting's text. Its methods report a wrong text, and then return a zero value.
type value struct {
	checker    *checker
	flag, text string
	choice     int // the index of the text among the setting's choices
}

func (c *checker) value(flag string) value { return value{checker: c, flag: flag, text: c.text(flag)} }

// valueOf returns a setting's text or its default. A choice comes in lower case.
func (c *checker) valueOf(s setting) value {
	v := c.value(s.name)
	if v.text == "" && s.initial != nil {
		v.text = fmt.Sprint(s.initial)
	}
	if s.choices == nil || v.text == "" {
		return v
	}
	v.choice = slices.Index(s.choices, strings.ToLower(v.text))
	if v.choice < 0 {
		v.reject("one of " + strings.Join(s.choices, ", "))
		return value{}
	}
	v.text = s.choices[v.choice]
	return v
}

func (v value) fail(format string, args ...any) { v.checker.fail(v.flag, format, args...) }
func (v value) reject(allowed string)           { v.fail("%q is not allowed; use %s", v.text, allowed) }

func (v value) on() bool {
	switch strings.ToLower(v.text) {
	case "true", "on", "yes", "1":
		return true
	case "false", "off", "no", "0":
	default:
		v.reject("true or false")
	}
	return false
}

func (v value) number(least, most int) int {
	n, err := strconv.Atoi(v.text)
	if err != nil || n < least || n > most {
		v.reject(fmt.Sprintf("a whole number from %d to %d", least, most))
		return 0
	}
	return n
}

func (v value) duration() time.Duration {
	d, err := time.ParseDuration(v.text)
	if err != nil || d <= 0 {
		v.reject("a positive duration with a unit, such as 500ms, 30s or 2m")
		return 0
	}
	return d
}

var sizeUnits = map[string]int64{
	"": 1, "b": 1,
	"kb": 1e3, "mb": 1e6, "gb": 1e9,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30,
	"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, // as Kubernetes writes them
}

func (v value) size(most int64) int64 {
	suffix := strings.TrimLeft(v.text, "0123456789")
	unit, known := sizeUnits[strings.ToLower(strings.TrimSpace(suffix))]
	n, err := strconv.ParseInt(strings.TrimSuffix(v.text, suffix), 10, 64)
	if err != nil || !known || n < 1 || n > most/unit {
		v.reject(fmt.Sprintf("a whole number with B, KiB, MiB, GiB, kB, MB or GB, such as 64MiB, from 1 to %d bytes", most))
		return 0
	}
	return n * unit
}

func (v value) topic() string {
	if !route.Legal(v.text) {
		v.reject(`1 to 249 of a-z, A-Z, 0-9, ".", "_" and "-", other than "." and ".."`)
		return ""
	}
	return v.text
}

// template checks a topic's name, in which there may be placeholders.
func (v value) template() string {
	if !strings.ContainsAny(v.text, "{}") {
		return v.topic()
	}
	if _, err := route.Parse(v.text); err != nil {
		v.fail("%q: %v", v.text, err)
		return ""
	}
	return v.text
}

var hostName = regexp.MustCompile(`^[\w.:%-]+$`)

// addresses reads a list of HOST or HOST:PORT, with an IPv6 host in brackets.
func (v value) addresses() []string {
	for _, entry := range v.list() {
		full := entry
		if !strings.Contains(entry, ":") || strings.HasSuffix(entry, "]") {
			full += ":9092"
		}
		host, port, err := net.SplitHostPort(full)
		n, portErr := strconv.ParseUint(port, 10, 16)
		if strings.Contains(entry, "@") {
			v.fail("an entry holds credentials; use HOST:PORT")
		} else if err != nil || portErr != nil || n == 0 || !hostName.MatchString(host) {
			v.fail("%q is not allowed; use HOST:PORT without a scheme, such as kafka:9092", entry)
		}
	}
	return v.list()
}

// listenAddress reads an address to listen on, and gives "" for off.
func (v value) listenAddress() string {
	if strings.EqualFold(v.text, "off") {
		return ""
	}
	_, port, err := net.SplitHostPort(v.text)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		v.reject("[HOST]:PORT or off")
	}
	return v.text
}

func (v value) recordHeaders() (headers []kgo.RecordHeader) {
	for i, entry := range v.list() {
		name, text, ok := strings.Cut(entry, "=")
		if !ok || name == "" {
			v.fail("entry %d is not NAME=VALUE", i+1) // unquoted: it may hold a token
		}
		headers = append(headers, kgo.RecordHeader{Key: name, Value: []byte(text)})
	}
	return headers
}

// list splits the text at its commas, trims the entries and drops the empty ones.
func (v value) list() (kept []string) {
	for _, entry := range kong.SplitEscaped(v.text, ',') {
		if trimmed := strings.TrimSpace(entry); trimmed != "" {
			kept = append(kept, trimmed)
		}
	}
	return kept
}

// A size is a default in bytes, which is printed as a setting would give it.
type size int64

func (s size) String() string {
	if s%(1<<30) == 0 {
		return fmt.Sprintf("%dGiB", s>>30)
	}
	return fmt.Sprintf("%dMiB", s>>20)
}
