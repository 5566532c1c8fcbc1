package source

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/otlp"
)

// Headers are a message's. Names are in lower case, and each stands once.
type Headers []Header

// A Header is valid UTF-8, as Numaflow requires.
type Header struct{ Name, Value string }

// Get returns a header's value, or "".
func (h Headers) Get(name string) string {
	for _, header := range h {
		if header.Name == name {
			return header.Value
		}
	}
	return ""
}

// Set replaces a header. An empty value removes it.
func (h *Headers) Set(name, value string) {
	*h = slices.DeleteFunc(*h, func(header Header) bool { return header.Name == name })
	if value != "" {
		*h = append(*h, Header{name, value})
	}
}

// Size returns the most that the headers add to a message.
func (h Headers) Size() (bytes int) {
	const framing = 12 // three tags and lengths
	for _, header := range h {
		bytes += framing + len(header.Name) + len(header.Value)
	}
	return bytes
}

// eventTime returns the time that a sender gave, in the header and the milliseconds
// that Numaflow's HTTP source takes, or else the time of arrival.
func (h Headers) eventTime(arrived time.Time) time.Time {
	const latest = math.MaxInt64 / int64(time.Millisecond) // OTLP counts in nanoseconds
	text := h.Get("x-numaflow-event-time")
	if text == "" {
		return arrived
	}
	millis, err := strconv.ParseInt(text, 10, 64)
	if err != nil || millis <= 0 || millis > latest {
		return arrived
	}
	return time.UnixMilli(millis)
}

// credentialWords are the parts of names under which senders and proxies put secrets.
var credentialWords = []string{"auth", "cookie", "token", "secret", "passw", "key", "credential", "signature", "session", "jwt", "oidc", "x-honeycomb-team"}

// transportHeaders describe one hop, and mean nothing after it.
var transportHeaders = []string{"connection", "content-length", "te", "transfer-encoding", "keep-alive", "expect", "upgrade", "accept-encoding"}

// passesOn reports whether a header of a request goes on its message.
func passesOn(name string) bool {
	if name == "" || name[0] == ':' || strings.HasPrefix(name, "grpc-") || strings.HasSuffix(name, "-bin") {
		return false
	}
	isCredential := slices.ContainsFunc(credentialWords, func(word string) bool { return strings.Contains(name, word) })
	return !isCredential && !slices.Contains(transportHeaders, name)
}

// A door is a path or a service, which says what a body holds.
type door struct {
	signal otlp.Signal
	input  string
}

// headersOf returns the headers of a request's message.
func headersOf(sent map[string][]string, host string, through door) Headers {
	headers := make(Headers, 0, len(sent)+4)
	for name, values := range sent {
		lower := strings.ToLower(name)
		if passesOn(lower) && lower != otlp.SignalHeader && lower != input.FormatHeader {
			headers = append(headers, Header{lower, strings.ToValidUTF8(strings.Join(values, ","), "\uFFFD")})
		}
	}
	headers.Set("host", strings.ToValidUTF8(host, "\uFFFD"))
	return append(headers, Header{otlp.SignalHeader, through.signal.String()}, Header{input.FormatHeader, through.input})
}
