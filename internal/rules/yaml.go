package rules

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

func errorAt(n *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", n.Line, fmt.Sprintf(format, args...))
}

// readList returns the entries of the list. Those of several documents follow one another.
func readList(text string) (entries []*yaml.Node, err error) {
	decoder, lines, found := yaml.NewDecoder(strings.NewReader(text)), lineBreak.Split(text, -1), false
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, syntaxError(lines, err)
		}
		list := document.Content[0]
		if err := refuseTags(list, lines); err != nil {
			return nil, err
		}
		if list.Kind != yaml.SequenceNode && list.ShortTag() != "!!null" {
			return nil, errorAt(list, `the rules must be a list with nothing around it; begin each with "- ", as in "- mask: [email]"`)
		}
		entries, found = append(entries, list.Content...), found || list.Kind == yaml.SequenceNode
	}
	if !found {
		return nil, errors.New("line 1: there is no list of rules; write [] if there are to be none")
	}
	return entries, nil
}

var (
	// lineBreak matches what YAML counts lines by.
	lineBreak   = regexp.MustCompile(`\r\n|[\n\r\x{85}\x{2028}\x{2029}]`)
	errorPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)
)

// syntaxError gives an error of the YAML library its line. The library names none, or the
// start of the enclosing block, so the line is the first with which the text fails that way.
func syntaxError(lines []string, err error) error {
	cause := causeOf(err)
	before := sort.Search(len(lines)-1, func(i int) bool {
		decoder := yaml.NewDecoder(strings.NewReader(strings.Join(lines[:i+1], "\n") + "\n"))
		for {
			if err := decoder.Decode(new(yaml.Node)); err != nil {
				return causeOf(err) == cause
			}
		}
	})
	return fmt.Errorf("line %d: this is not YAML (%s); use UTF-8, indent with spaces, and put conditions and patterns in single quotes", before+1, cause)
}

func causeOf(err error) string { return errorPrefix.ReplaceAllString(err.Error(), "") }

// refuseTags finds a value that begins with "!". YAML takes that for a tag and leaves it
// out, which would turn a condition into its opposite.
func refuseTags(n *yaml.Node, lines []string) error {
	if n.Kind == yaml.ScalarNode && n.Line <= len(lines) {
		line := []rune(lines[n.Line-1])
		if rest := string(line[min(n.Column-1, len(line)):]); strings.HasPrefix(rest, "!") && !strings.HasPrefix(rest, "!!str ") {
			return errorAt(n, `YAML takes a leading "!" for a tag; put the whole value in single quotes`)
		}
	}
	for _, child := range n.Content {
		if err := refuseTags(child, lines); err != nil {
			return err
		}
	}
	return nil
}

// resolved returns what an alias stands for, or any other node itself.
func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isText(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.ShortTag() != "!!null" && n.Value != ""
}

// decodeMap reads a map that is not empty, with its merge keys applied.
func decodeMap[V any](n *yaml.Node, what, fix string) (values map[string]V, err error) {
	if n.Kind != yaml.MappingNode || len(n.Content) == 0 {
		return nil, errorAt(n, "%s must be a map; %s", what, fix)
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		key := resolved(pair[0])
		if !isText(key) {
			return nil, errorAt(key, "%s has a key that is not text; %s", what, fix)
		}
		if seen[key.Value] {
			return nil, errorAt(key, `%s has %q twice; delete one, or begin a new rule with "- "`, what, key.Value)
		}
		seen[key.Value] = true
	}
	if err := n.Decode(&values); err != nil {
		return nil, errorAt(n, "%s cannot be read (%s); %s", what, strings.Join(strings.Fields(err.Error()), " "), fix)
	}
	return values, nil
}

// fieldsOf returns the values of a map that may have the given keys.
func fieldsOf(n *yaml.Node, what string, keys []string) (map[string]*yaml.Node, error) {
	n = resolved(n)
	fix := `write "key: value", with the keys ` + strings.Join(keys, ", ")
	values, err := decodeMap[yaml.Node](n, what, fix)
	if err != nil {
		return nil, err
	}
	fields := map[string]*yaml.Node{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(keys, key) {
			return nil, errorAt(keyOf(n, key), "%s cannot have %q; %s", what, key, fix)
		}
		fields[key] = resolved(new(values[key]))
	}
	return fields, nil
}

// keyOf returns the node of a map's key, or the map if the key was merged into it.
func keyOf(n *yaml.Node, key string) *yaml.Node {
	for pair := range slices.Chunk(n.Content, 2) {
		if pair[0].Value == key {
			return pair[0]
		}
	}
	return n
}

// attributesOf reads a map of attributes, whose values keep their YAML types.
func attributesOf(n *yaml.Node, what string) (map[string]any, error) {
	if err := settleScalars(n); err != nil {
		return nil, err
	}
	return decodeMap[any](n, what, "write it as {key: value}")
}

// lossyNumber matches what YAML reads as a number although its zeros may matter: 007 or 1.10.
var lossyNumber = regexp.MustCompile(`^(0\d+|\d+\.\d+0)$`)

// settleScalars makes dates stay text, and refuses values that may not mean what YAML makes of them.
func settleScalars(n *yaml.Node) error {
	switch tag := n.ShortTag(); {
	case n.Kind == yaml.AliasNode:
	case tag == "!!timestamp":
		n.Tag = "!!str"
	case tag == "!!null":
		return errorAt(n, `an attribute has no value; write "key: value", or use remove to delete it`)
	case tag != "!!str" && lossyNumber.MatchString(n.Value):
		return errorAt(n, "%s would lose its zeros as a number; put it in quotes, or leave them out", n.Value)
	}
	for _, child := range n.Content {
		if err := settleScalars(child); err != nil {
			return err
		}
	}
	return nil
}
