// Package header reads message headers, whose case depends on the source.
package header

import "strings"

// Get returns the value of the header with the given name in any case, or "".
func Get(headers map[string]string, name string) string {
	value, _ := Lookup(headers, name)
	return value
}

// Lookup is like Get, and also reports whether the header is there. If the name
// is spelt in several ways, it picks the same one every time.
func Lookup(headers map[string]string, name string) (value string, ok bool) {
	if exact, found := headers[name]; found {
		return exact, true
	}
	var spelling string
	for key, v := range headers {
		if len(key) == len(name) && strings.EqualFold(key, name) && key > spelling {
			spelling, value = key, v
		}
	}
	return value, spelling != ""
}
