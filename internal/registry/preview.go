package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"
)

// Preview says in a phrase what Resolve would find or do, and registers nothing.
// It fails where Resolve is known to fail.
func (r *Registry) Preview(ctx context.Context, topic, signal string, s Schema) (string, error) {
	if id, fixed := r.ids[signal]; fixed {
		return fmt.Sprintf("fixed ID %d, taken on trust", id), nil
	}
	readOnly := *r
	readOnly.lookupOnly = true
	id, err := readOnly.id(ctx, topic, signal, s)
	if missing, ok := errors.AsType[*missingSchema](err); ok && !r.lookupOnly {
		return r.previewRegistration(ctx, missing)
	}
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("registered with ID %d", id), nil
}

// A missingSchema is an ErrNotRegistered that says which schema was looked for.
type missingSchema struct {
	subject string
	body    sr.Schema
}

func (*missingSchema) Error() string { return ErrNotRegistered.Error() }
func (*missingSchema) Unwrap() error { return ErrNotRegistered }

// previewRegistration asks whether a schema is compatible with its subject.
func (r *Registry) previewRegistration(ctx context.Context, missing *missingSchema) (string, error) {
	const allVersions = -2
	verdict, err := r.client.CheckCompatibility(ctx, missing.subject, allVersions, missing.body)
	var finding string
	switch {
	case err == nil && verdict.Is:
		finding = "holds nothing incompatible"
	case hasStatus(err, http.StatusNotFound):
		finding = "is new"
	case hasStatus(err, http.StatusUnauthorized), hasStatus(err, http.StatusForbidden):
		finding = "is not open to this account for a test of compatibility"
	case err == nil:
		// The registry would answer the registration with a conflict.
		conflict := &sr.ResponseError{StatusCode: http.StatusConflict, Message: "the schema fails the test of compatibility"}
		return "", explain("register", missing.subject, conflict)
	default:
		return "", explain("register", missing.subject, err)
	}
	if strings.HasSuffix(missing.subject, ".proto") {
		finding += "; the record's own subject is untested until this import is there"
	}
	return fmt.Sprintf("to be registered at first use, which takes write access; subject %q %s", missing.subject, finding), nil
}
