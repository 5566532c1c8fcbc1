package condition

import (
	"regexp"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
)

// orderings gives each operator's result for less, equal and greater.
var orderings = map[string][3]bool{
	operators.Less: {true, false, false}, operators.LessEquals: {true, true, false},
	operators.Greater: {false, false, true}, operators.GreaterEquals: {false, true, true},
}

func isNull(v ref.Val) bool { return v.Type() == types.NullType }

// falseOnNull makes orderings, tests of text and searches with in false of null, where CEL would fail.
func falseOnNull(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, ok := step.(interpreter.InterpretableCall)
	if !ok {
		return step, nil
	}
	test, err := testFor(call)
	if test == nil {
		return step, err
	}
	return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), func(args ...ref.Val) ref.Val {
		if isNull(args[0]) && call.Function() != operators.In || isNull(args[1]) {
			return types.False
		}
		return test(args[0], args[1])
	}), nil
}

// testFor returns what a call does with values that are not null, or nil if it is no such test.
func testFor(call interpreter.InterpretableCall) (func(a, b ref.Val) ref.Val, error) {
	if results, ok := orderings[call.Function()]; ok {
		return func(a, b ref.Val) ref.Val { return order(results, a, b) }, nil
	}
	switch call.Function() {
	case operators.In:
		return isIn, nil
	case overloads.StartsWith:
		return types.StringStartsWith, nil
	case overloads.EndsWith:
		return types.StringEndsWith, nil
	case overloads.Contains:
		return types.StringContains, nil
	case overloads.Matches:
		return matcher(call.Args()[1])
	}
	return nil, nil
}

func isIn(member, of ref.Val) ref.Val {
	if container, ok := of.(traits.Container); ok {
		return container.Contains(member)
	}
	return types.NoSuchOverloadErr()
}

func order(results [3]bool, a, b ref.Val) ref.Val {
	if ordered, ok := a.(traits.Comparer); ok {
		if sign, ok := ordered.Compare(b).(types.Int); ok {
			return types.Bool(results[sign+1])
		}
	}
	return types.NoSuchOverloadErr()
}

// matcher compiles a pattern once if it is a constant.
func matcher(pattern interpreter.InterpretableV2) (func(a, b ref.Val) ref.Val, error) {
	match := types.String.Match
	if constant, ok := pattern.(interpreter.InterpretableConst); ok {
		text, _ := constant.Value().(types.String)
		re, err := regexp.Compile(string(text))
		if err != nil {
			return nil, err
		}
		match = func(s types.String, _ ref.Val) ref.Val { return types.Bool(re.MatchString(string(s))) }
	}
	return func(a, b ref.Val) ref.Val {
		if s, ok := a.(types.String); ok {
			return match(s, b)
		}
		return types.NoSuchOverloadErr()
	}, nil
}

// hasMacro turns has(m.key) into m.key != null. CEL's own would always be true,
// since every key of these maps has a value.
var hasMacro = cel.GlobalMacro(operators.Has, 1, func(f cel.MacroExprFactory, _ ast.Expr, args []ast.Expr) (ast.Expr, *common.Error) {
	if args[0].Kind() != ast.SelectKind {
		return nil, f.NewError(args[0].ID(), `has() takes a field; for an attribute, write "key" in attributes`)
	}
	return f.NewCall(operators.NotEquals, f.NewCall(overloads.TypeConvertDyn, args[0]), f.NewLiteral(types.NullValue)), nil
})
