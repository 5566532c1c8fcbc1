package condition

import (
	"errors"
	"reflect"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

var elementType = types.NewObjectType("element", traits.IndexerType)

// An element is an event, a link, an exemplar, a bucket or a quantile. Each of
// its fields is read when it is first asked for.
type element struct {
	fields readers
	bytes  []byte
	read   map[string]ref.Val
}

func (e *element) Get(field ref.Val) ref.Val {
	name, _ := field.Value().(string)
	read := e.fields[name]
	if read == nil {
		return types.NoSuchOverloadErr()
	}
	if e.read == nil {
		e.read = map[string]ref.Val{}
	}
	if e.read[name] == nil {
		e.read[name] = read(e.bytes).forCEL()
	}
	return e.read[name]
}

func (e *element) Equal(other ref.Val) ref.Val {
	o, ok := other.(*element)
	return types.Bool(ok && string(o.bytes) == string(e.bytes))
}

func (e *element) ConvertToNative(reflect.Type) (any, error) { return nil, errors.ErrUnsupported }
func (e *element) ConvertToType(ref.Type) ref.Val            { return types.NoSuchOverloadErr() }
func (e *element) Type() ref.Type                            { return elementType }
func (e *element) Value() any                                { return e }
