package condition

import (
	"bytes"
	"cmp"
	"math"
	"regexp"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/otelsink/otelsink/internal/header"
	"github.com/otelsink/otelsink/internal/rules/subject"
)

// A shortcut decides the usual forms without CEL's interpreter: a column or an
// attribute tested against a constant, joined by &&, || and !. Where it decides,
// CEL would agree. It leaves every other form and every failure to CEL.
type shortcut func(*subject.Subject) (holds, decided bool)

// A test is the part of a shortcut that judges one value.
type test func(value) (holds, decided bool)

func undecided(*subject.Subject) (holds, decided bool) { return false, false }

func shortcutFor(e ast.Expr) shortcut {
	if e.Kind() != ast.CallKind {
		return undecided
	}
	call := e.AsCall()
	function, args := call.FunctionName(), call.Args()
	if call.IsMemberFunction() {
		args = append([]ast.Expr{call.Target()}, args...)
	}
	switch function {
	case operators.LogicalNot:
		return negated(shortcutFor(args[0]))
	case operators.LogicalAnd, operators.LogicalOr:
		return joined(shortcutFor(args[0]), shortcutFor(args[1]), function == operators.LogicalOr)
	case operators.NotEquals:
		return negated(comparison(operators.Equals, args[0], args[1]))
	case operators.In:
		return membership(args[0], args[1])
	}
	if len(args) != 2 {
		return undecided
	}
	return comparison(function, args[0], args[1])
}

func negated(inner shortcut) shortcut {
	return func(s *subject.Subject) (bool, bool) {
		holds, decided := inner(s)
		return !holds, decided
	}
}

// joined is || if true is decisive, and && if false is. As in CEL, either side can decide alone.
func joined(left, right shortcut, decisive bool) shortcut {
	return func(s *subject.Subject) (bool, bool) {
		holds, leftDecided := left(s)
		if leftDecided && holds == decisive {
			return decisive, true
		}
		holds, decided := right(s)
		return holds, decided && (leftDecided || holds == decisive)
	}
}

func comparison(function string, left, right ast.Expr) shortcut {
	if right.Kind() != ast.LiteralKind {
		return undecided
	}
	return applied(testAgainst(function, right.AsLiteral()), left)
}

// applied tests a column or an attribute.
func applied(t test, e ast.Expr) shortcut {
	read := operand(e)
	if t == nil || read == nil {
		return undecided
	}
	return func(s *subject.Subject) (bool, bool) { return t(read(s)) }
}

func membership(member, of ast.Expr) shortcut {
	key, isText := member.AsLiteral().(types.String)
	if c := columnOf(of); c != nil && !c.isHeaders && isText {
		return func(s *subject.Subject) (bool, bool) {
			v := c.read(s)
			if v.kind != attributeMap {
				return false, false
			}
			_, found := v.attribute(string(key))
			return found, true
		}
	}
	if of.Kind() != ast.ListKind {
		return undecided
	}
	var tests []test
	for _, e := range of.AsList().Elements() {
		if e.Kind() != ast.LiteralKind {
			return undecided
		}
		tests = append(tests, equalTo(e.AsLiteral()))
	}
	return applied(func(v value) (bool, bool) {
		for _, t := range tests {
			if holds, decided := t(v); holds || !decided {
				return holds, decided
			}
		}
		return false, true
	}, member)
}

func columnOf(e ast.Expr) *column { return columns[e.AsIdent()] }

// operand returns how to read a column, an attribute or a header, or nil for anything else.
func operand(e ast.Expr) func(*subject.Subject) value {
	if c := columnOf(e); c != nil && !c.isHeaders {
		return c.read
	}
	if e.AsCall().FunctionName() != operators.Index {
		return nil
	}
	args := e.AsCall().Args()
	c := columnOf(args[0])
	key, isText := args[1].AsLiteral().(types.String)
	switch {
	case c == nil || !isText:
		return nil
	case c.isHeaders:
		name := strings.ToLower(string(key))
		return func(s *subject.Subject) value {
			if v, found := header.Lookup(s.Headers, name); found {
				return value{kind: text, bytes: []byte(v)}
			}
			return value{}
		}
	}
	return func(s *subject.Subject) value {
		b, _ := c.read(s).attribute(string(key))
		return typed(b)
	}
}

var textTests = map[string]func(text, part []byte) bool{
	overloads.StartsWith: bytes.HasPrefix, overloads.EndsWith: bytes.HasSuffix, overloads.Contains: bytes.Contains,
}

// testAgainst returns nil for a function that has no shortcut.
func testAgainst(function string, constant ref.Val) test {
	if function == operators.Equals {
		return equalTo(constant)
	}
	if results, ok := orderings[function]; ok {
		compare := comparer(constant)
		return func(v value) (bool, bool) {
			sign, ok := compare(v)
			return ok && results[sign+1], ok || v.kind == null
		}
	}
	pattern, isText := constant.(types.String)
	if !isText {
		return nil
	}
	if has := textTests[function]; has != nil {
		part := []byte(pattern)
		return ofText(func(b []byte) bool { return has(b, part) })
	}
	if re, err := regexp.Compile(string(pattern)); err == nil && function == overloads.Matches {
		return ofText(re.Match)
	}
	return nil
}

func ofText(holds func([]byte) bool) test {
	return func(v value) (bool, bool) {
		return v.kind == text && holds(v.bytes), v.kind == text || v.kind == null
	}
}

func equalTo(constant ref.Val) test {
	switch c := constant.(type) {
	case types.Null:
		return func(v value) (bool, bool) { return v.kind == null, true }
	case types.String:
		return func(v value) (bool, bool) { return v.kind == text && string(v.bytes) == string(c), true }
	case types.Bool:
		return func(v value) (bool, bool) { return v.kind == boolean && (v.bits != 0) == bool(c), true }
	}
	compare := comparer(constant)
	return func(v value) (bool, bool) {
		sign, ok := compare(v)
		return ok && sign == 0, ok || v.kind == null || v.kind == text
	}
}

// comparer orders a number against a constant, and is not ok for anything else.
func comparer(constant ref.Val) func(value) (sign int, ok bool) {
	const largestExact = 1 << 53
	whole, isInt := constant.(types.Int)
	fraction, fitsDouble := constant.(types.Double)
	if isInt && -largestExact <= whole && whole <= largestExact {
		fraction, fitsDouble = types.Double(whole), true
	}
	return func(v value) (int, bool) {
		switch v.kind {
		case integer:
			return cmp.Compare(int64(v.bits), int64(whole)), isInt
		case double:
			d := math.Float64frombits(v.bits)
			return cmp.Compare(d, float64(fraction)), fitsDouble && !math.IsNaN(d)
		}
		return 0, false
	}
}
