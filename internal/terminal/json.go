package terminal

import (
	"fmt"
	"unicode/utf16"
)

// SafeJSON writes each unprintable character of compact JSON as a JSON escape.
// JSON allows control characters above ASCII's, and terminals obey them.
func SafeJSON(line string) string {
	return Escape(line, func(r rune) (escaped string) {
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	})
}
