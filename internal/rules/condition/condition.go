// Package condition compiles and evaluates the CEL conditions of rules, on the wire bytes.
package condition

import (
	"errors"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/checker"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/rules/subject"
)

// The limits are in CEL's units, of which a step or a character takes about one.
// Unlike a time limit, they give the same result on every try.
const (
	costLimit = 10_000_000
	// loopCostLimit is lower since CEL's tracking takes time by the square of a loop's rounds.
	loopCostLimit = 20_000
)

// CEL's own errors can quote values, so these stand in for them.
var (
	errCost   = errors.New("the condition passed its cost limit on this item")
	errValue  = errors.New("the condition met a value that its operator or function does not take")
	errResult = errors.New("the condition gave neither true nor false")
)

// A Program is a checked condition. It is safe for concurrent use.
type Program struct {
	shortcut shortcut
	general  cel.Program
	headers  []string
}

// Compile checks a condition on the items of a signal, or with Auto on those of all.
func Compile(expr string, signal otlp.Signal) (*Program, error) {
	env, checked, err := check(expr, signal)
	if err != nil {
		return nil, err
	}
	cost, err := env.EstimateCost(checked, unknownSizes{})
	if err != nil {
		return nil, err
	}
	options := []cel.ProgramOption{cel.CustomDecoratorV2(falseOnNull)}
	if limit := limitFor(checked); cost.Max > limit {
		options = append(options, cel.CostLimit(limit)) // Tracking is slow.
	}
	general, err := env.Program(checked, options...)
	if err != nil {
		return nil, err
	}
	return &Program{shortcut: shortcutFor(checked.NativeRep().Expr()), general: general, headers: headersNamed(checked.NativeRep())}, nil
}

func limitFor(checked *cel.Ast) uint64 {
	loops := ast.MatchDescendants(ast.NavigateAST(checked.NativeRep()), ast.KindMatcher(ast.ComprehensionKind))
	if len(loops) > 0 {
		return loopCostLimit
	}
	return costLimit
}

// unknownSizes tells CEL's estimate that any text, list or map may be huge.
type unknownSizes struct{}

func (unknownSizes) EstimateSize(checker.AstNode) *checker.SizeEstimate { return nil }

func (unknownSizes) EstimateCallCost(_, _ string, _ *checker.AstNode, _ []checker.AstNode) *checker.CallEstimate {
	return nil
}

// An Evaluator runs a Program on one goroutine.
type Evaluator struct {
	program *Program
	names   activation
}

// New returns an Evaluator of the program.
func (p *Program) New() *Evaluator {
	return &Evaluator{program: p, names: activation{read: map[string]ref.Val{}}}
}

// Holds reports whether the condition is true of s. An error quotes no value.
func (e *Evaluator) Holds(s *subject.Subject) (bool, error) {
	if holds, decided := e.program.shortcut(s); decided {
		return holds, nil
	}
	return e.interpret(s)
}

func (e *Evaluator) interpret(s *subject.Subject) (bool, error) {
	e.names.subject = s
	result, _, err := e.program.general.Eval(&e.names)
	clear(e.names.read)
	switch {
	case err != nil && errors.As(err, new(interpreter.EvalCancelledError)):
		return false, errCost
	case err != nil:
		return false, errValue
	case result.Type() != types.BoolType && !isNull(result):
		return false, errResult
	}
	return result == types.True, nil
}

// An activation reads each column that CEL asks for, once for each subject.
type activation struct {
	subject *subject.Subject
	read    map[string]ref.Val
}

func (a *activation) Parent() interpreter.Activation { return nil }

func (a *activation) ResolveName(name string) (any, bool) {
	if v, ok := a.read[name]; ok {
		return v, true
	}
	c := columns[name]
	if c == nil {
		return nil, false
	}
	v := c.forCEL(a.subject)
	a.read[name] = v
	return v, true
}
