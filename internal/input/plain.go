package input

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otelsink/otelsink/internal/input/otlpjson"
	"github.com/otelsink/otelsink/internal/otlp"
)

// looksPlain reports whether data could be a document as it is.
func looksPlain(data []byte) bool { return isText(data) || isProtobuf(data) }

// isText reports whether data is UTF-8 with no control characters but those of layout and colour.
func isText(data []byte) bool {
	const escape = 0x1b
	control := func(c byte) bool { return c < ' ' && c != '\t' && c != '\n' && c != '\r' && c != escape }
	return !slices.ContainsFunc(data, control) && utf8.Valid(data)
}

// isProtobuf reports whether data is whole fields. It does not look inside them.
func isProtobuf(data []byte) bool {
	for len(data) > 0 {
		_, _, n := protowire.ConsumeField(data)
		if n <= 0 {
			return false
		}
		data = data[n:]
	}
	return true
}

var (
	leadingComment = regexp.MustCompile(`^(//|/\*|#)`)
	// bracketedText begins a line such as "[INFO] ready" or "[2026-01-02] ready".
	bracketedText = regexp.MustCompile(`^\[\w`)
)

// nameText names text that was refused as OTLP and is not broken JSON, or returns nil.
func nameText(data []byte) *otlp.Error {
	const asLogs = "OTELSINK_INPUT=logs reads each line as a log"
	text := bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	bracketed := bracketedText.Match(text) && !json.Valid(text)
	switch {
	case !isText(data), otlpjson.LooksLikeJSON(data) && !bracketed:
		return nil
	case data[0] == resourcesTag && len(text) < 2:
		return nil // This is as likely a request cut after its first length.
	case leadingComment.Match(text):
		return otlp.Errorf(otlp.ReasonNotOTLP, "the payload begins with a comment, which OTLP/JSON does not allow; remove it, or %s", asLogs)
	case isBase64Body(text):
		return otlp.Errorf(otlp.ReasonNotOTLP, "the payload is base64 text, not OTLP; decode it before the sink, or %s", asLogs)
	}
	return otlp.Errorf(otlp.ReasonNotOTLP, "the payload is plain text, not OTLP; %s", asLogs)
}

// isBase64Body reports whether text begins as the base64 of something that the sink
// reads. Many words are valid base64, so that alone is not enough.
func isBase64Body(text []byte) bool {
	const sample = 16
	if len(text) < sample {
		return false
	}
	start, err := base64.StdEncoding.AppendDecode(nil, text[:sample])
	if err != nil || len(start) < 3 {
		return false
	}
	afterLength := bytes.IndexByte(start[:3], resourcesTag) >= 0
	return afterLength || start[0] == 0 || otlpjson.LooksLikeJSON(start) || codecByMagic(start) != nil
}
