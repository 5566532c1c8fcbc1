package condition

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/ext"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/terminal"
	tablev1 "github.com/otelsink/otelsink/proto/otelsink/table/v1"
)

var rows = map[otlp.Signal]protoreflect.MessageDescriptor{
	otlp.Traces:  (&tablev1.SpanRow{}).ProtoReflect().Descriptor(),
	otlp.Metrics: (&tablev1.MetricRow{}).ProtoReflect().Descriptor(),
	otlp.Logs:    (&tablev1.LogRow{}).ProtoReflect().Descriptor(),
}

// onlyInRows holds the columns that come of writing a row, each with what to use instead.
var onlyInRows = map[string]string{
	"series_id":      "name and attributes",
	"special_values": "the column that the value belongs to",
}

// A schema gives CEL the types of a signal's columns, and of the elements of its lists.
type schema struct {
	types.Provider
	signal   otlp.Signal
	names    map[string]*types.Type
	elements map[string]map[string]*types.Type
}

func newSchema(signal otlp.Signal) (*schema, error) {
	standard, err := types.NewRegistry()
	if err != nil {
		return nil, err
	}
	s := &schema{Provider: standard, signal: signal, elements: map[string]map[string]*types.Type{}}
	s.names = map[string]*types.Type{headersName: cel.MapType(cel.StringType, cel.NullableType(cel.StringType))}
	for of, row := range rows {
		if signal == of || signal == otlp.Auto {
			s.declare(s.names, row)
		}
	}
	return s, nil
}

func (s *schema) declare(names map[string]*types.Type, m protoreflect.MessageDescriptor) map[string]*types.Type {
	for i := range m.Fields().Len() {
		f := m.Fields().Get(i)
		switch name := string(f.Name()); {
		case onlyInRows[name] != "":
		case f.IsMap():
			names[name] = cel.MapType(cel.StringType, cel.DynType)
		case f.IsList() && f.Message() != nil:
			element := string(f.Message().Name())
			s.elements[element] = s.declare(map[string]*types.Type{}, f.Message())
			names[name] = cel.ListType(cel.ObjectType(element))
		case f.IsList():
			names[name] = cel.ListType(scalarTypes[f.Kind()])
		case f.Message() != nil:
			names[name] = cel.TimestampType
		default:
			names[name] = cel.NullableType(scalarTypes[f.Kind()])
		}
	}
	return names
}

var scalarTypes = map[protoreflect.Kind]*types.Type{
	protoreflect.StringKind: cel.StringType, protoreflect.BoolKind: cel.BoolType, protoreflect.DoubleKind: cel.DoubleType,
	protoreflect.Int32Kind: cel.IntType, protoreflect.Int64Kind: cel.IntType,
}

func (s *schema) FindStructType(name string) (*types.Type, bool) {
	if s.elements[name] == nil {
		return s.Provider.FindStructType(name)
	}
	return types.NewTypeTypeWithParam(cel.ObjectType(name)), true
}

func (s *schema) FindStructFieldType(name, field string) (*types.FieldType, bool) {
	t, found := s.elements[name][field]
	return &types.FieldType{Type: t}, found
}

// check parses a condition and checks its types.
func check(expr string, signal otlp.Signal) (*cel.Env, *cel.Ast, error) {
	s, err := newSchema(signal)
	if err != nil {
		return nil, nil, err
	}
	options := []cel.EnvOption{cel.CustomTypeProvider(s), cel.CrossTypeNumericComparisons(true), cel.Macros(hasMacro), ext.Strings(), cel.ExtendedValidations()}
	for name, t := range s.names {
		options = append(options, cel.Variable(name, t))
	}
	env, err := cel.NewEnv(options...)
	if err != nil {
		return nil, nil, err
	}
	checked, issues := env.Compile(expr)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, nil, fmt.Errorf("at character %d of the condition: %s", max(first.Location.Column(), 0)+1, s.explain(env, first))
	}
	if result := checked.OutputType(); result.Kind() != types.BoolKind && result.Kind() != types.DynKind {
		return nil, nil, errors.New("a condition must be true or false: compare this value with something, as with == or !=")
	}
	return env, checked, nil
}

var (
	undeclared     = regexp.MustCompile(`^undeclared reference to '(.*?)'`)
	undefinedField = regexp.MustCompile(`^undefined field '(.*?)'`)
	noOverload     = regexp.MustCompile(`^found no matching overload for '[_@]?(.*?)_?' applied to '(.*)'`)
	wrapper        = regexp.MustCompile(`wrapper\((\w+)\)`)
)

// explain adds the fix to CEL's complaint.
func (s *schema) explain(env *cel.Env, e *common.Error) string {
	if m := undeclared.FindStringSubmatch(e.Message); m != nil {
		return s.explainName(env, m[1])
	}
	if m := undefinedField.FindStringSubmatch(e.Message); m != nil {
		var fields []string
		for _, element := range s.elements {
			fields = slices.AppendSeq(fields, maps.Keys(element))
		}
		fields = slices.DeleteFunc(fields, func(field string) bool { return field == m[1] })
		slices.Sort(fields)
		return fmt.Sprintf("the element has no field %s; the nearest is %s", m[1], terminal.Nearest(m[1], fields))
	}
	message := wrapper.ReplaceAllString(e.Message, "$1")
	if m := noOverload.FindStringSubmatch(message); m != nil {
		return fmt.Sprintf("%s does not take %s: write text in quotes and a double as 1.0, or convert with int(), double() or string()", m[1], m[2])
	}
	return message
}

func (s *schema) explainName(env *cel.Env, name string) string {
	if instead := onlyInRows[name]; instead != "" {
		return fmt.Sprintf("%s exists only once a row is written; use %s", name, instead)
	}
	known := slices.Sorted(maps.Keys(s.names))
	if columns[name] != nil {
		return fmt.Sprintf("%s is not a column of %s: change the rule's signal, or the name (the nearest is %s)", name, s.signal, terminal.Nearest(name, known))
	}
	for _, function := range slices.Sorted(maps.Keys(env.Functions())) {
		if len(function) > len("_<=_") { // Shorter ones are operators.
			known = append(known, function)
		}
	}
	return fmt.Sprintf(`%s is not a column or a function; the nearest is %s (text goes in quotes, and an attribute is attributes["key"])`, name, terminal.Nearest(name, known))
}
