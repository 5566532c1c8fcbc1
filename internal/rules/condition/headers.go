package condition

import (
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
)

// Headers returns the headers that the condition names, which a dead letter keeps for its replay.
func (e *Evaluator) Headers() []string { return e.program.headers }

// headersNamed finds headers.name, headers["name"] and "name" in headers.
func headersNamed(checked *ast.AST) (names []string) {
	add := func(of, key ast.Expr) {
		if name, isText := key.AsLiteral().(types.String); isText && of.AsIdent() == headersName {
			names = append(names, string(name))
		}
	}
	ast.PostOrderVisit(checked.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		switch call := e.AsCall(); {
		case e.Kind() == ast.SelectKind && e.AsSelect().Operand().AsIdent() == headersName:
			names = append(names, e.AsSelect().FieldName())
		case call.FunctionName() == operators.Index:
			add(call.Args()[0], call.Args()[1])
		case call.FunctionName() == operators.In:
			add(call.Args()[1], call.Args()[0])
		}
	}))
	return names
}
