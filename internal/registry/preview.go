package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/twmb/franz-go/pkg/sr"
)

// A Finding says in a phrase what Resolve would find or do.
type Finding struct {
	Text string
	// Proved says that Resolve will give an ID under which the records can be read.
	Proved bool
}

// Preview tries what Resolve would, and registers nothing. It fails where Resolve
// or a Verifier is known to fail.
func (r *Registry) Preview(ctx context.Context, topic, signal string, s Schema) (Finding, error) {
	if _, fixed := r.ids[signal]; fixed {
		return r.previewID(ctx, topic, signal, s)
	}
	readOnly := *r
	readOnly.lookupOnly = true
	id, err := readOnly.id(ctx, topic, signal, s)
	if err == nil {
		return Finding{fmt.Sprintf("registered with ID %d", id), true}, nil
	}
	missing, ok := errors.AsType[*missingSchema](err)
	if !ok || r.lookupOnly {
		return Finding{}, err
	}
	text, err := r.previewRegistration(ctx, missing.subject, missing.body, true)
	if err != nil {
		return Finding{}, err
	}
	if subject := Subject(r.subject, topic, signal); subject != missing.subject {
		// An import is missing, without which the registry cannot parse the record's schema.
		body, err := r.bareBody(ctx, s)
		if err != nil {
			return Finding{}, err
		}
		text, err = r.previewRegistration(ctx, subject, body, false)
		if err != nil {
			return Finding{}, err
		}
	}
	return Finding{Text: "to be registered at first use, which takes write access; " + text}, nil
}

// SubjectOf returns the subject of a signal's schema.
func (r *Registry) SubjectOf(topic, signal string) string { return Subject(r.subject, topic, signal) }

func (r *Registry) previewID(ctx context.Context, topic, signal string, s Schema) (Finding, error) {
	exact, err := r.verifyID(ctx, topic, signal, s)
	switch {
	case errors.Is(err, errUnverified):
		return Finding{Text: err.Error()}, nil
	case err != nil:
		return Finding{}, err
	case exact:
		return Finding{fmt.Sprintf("fixed ID %d is the records' schema", r.ids[signal]), true}, nil
	default:
		return Finding{Text: fmt.Sprintf("fixed ID %d is not the records' very schema, but may be a version of it", r.ids[signal])}, nil
	}
}

// A missingSchema is an ErrNotRegistered that says which schema was looked for.
type missingSchema struct {
	subject string
	body    sr.Schema
}

func (*missingSchema) Error() string { return ErrNotRegistered.Error() }
func (*missingSchema) Unwrap() error { return ErrNotRegistered }

// latestOnly names a subject's latest version. Not every registry can test
// compatibility with all versions at once.
const latestOnly = -1

// previewRegistration says whether a subject would take a schema. The schema is
// complete if it has its references.
func (r *Registry) previewRegistration(ctx context.Context, subject string, body sr.Schema, complete bool) (string, error) {
	found := func(text string) (string, error) { return fmt.Sprintf("subject %q %s", subject, text), nil }
	refused := func(err error) (string, error) { return "", explain("register", subject, err) }
	conflict := func(why string) (string, error) {
		return refused(&sr.ResponseError{StatusCode: http.StatusConflict, Message: why})
	}
	if r.isReadOnly(ctx, subject) {
		return refused(&sr.ResponseError{
			StatusCode: http.StatusUnprocessableEntity, ErrorCode: sr.ErrOperationNotPermitted.Code, Message: "the subject is not in READWRITE mode",
		})
	}
	latest, err := r.client.SchemaByVersion(ctx, subject, latestOnly)
	switch {
	case answers(err, sr.ErrSubjectNotFound, sr.ErrVersionNotFound):
		return found("is new")
	case isDenied(err):
		return found("is not open to this account for reading")
	case err != nil:
		return refused(err)
	}

	otherType := latest.Type != body.Type
	if !complete {
		held, own := messageNames(latest.Schema), messageNames(body)
		otherMessages := exceeds(held, own) && exceeds(own, held)
		if !otherType && !otherMessages {
			return found("holds another schema, which cannot be compared until the imports are registered")
		}
		body = strangeProtobuf
	}

	// The subject's level is no guide: Apicurio says NONE where the global one applies.
	verdict, err := r.client.CheckCompatibility(ctx, subject, latestOnly, body)
	switch {
	case isDenied(err):
		return found("is not open to this account for a test of compatibility")
	case otherType && !verdict.Is:
		return conflict(fmt.Sprintf("the subject's schema is of type %s, and the records are %s", latest.Type, body.Type))
	case hasStatus(err, http.StatusInternalServerError):
		return refused(errCannotCompare) // the registry has just served the subject, so it is not unwell
	case err != nil:
		return refused(err)
	case !verdict.Is:
		return conflict("the schema fails the test of compatibility")
	default:
		return found("has a compatible latest version")
	}
}

// isReadOnly reports whether the registry says that a subject takes no
// registrations. Some have no modes, or keep them from the account.
func (r *Registry) isReadOnly(ctx context.Context, subject string) bool {
	result := r.client.Mode(sr.WithParams(ctx, sr.DefaultToGlobal), subject)[0]
	return result.Err == nil && (result.Mode == sr.ModeReadOnly || result.Mode == sr.ModeImport)
}

// strangeProtobuf needs no imports. It stands in for a schema that is as foreign to a subject.
var strangeProtobuf = sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; message OtelsinkCheck { bool probe = 1; }`}

// answers reports whether err is a reply with one of the registry's own error
// codes. A status alone could come from any web server.
func answers(err error, codes ...*sr.Error) bool {
	reply, ok := errors.AsType[*sr.ResponseError](err)
	return ok && slices.ContainsFunc(codes, func(code *sr.Error) bool { return code.Code == reply.ErrorCode })
}

func isDenied(err error) bool {
	return hasStatus(err, http.StatusUnauthorized) || hasStatus(err, http.StatusForbidden)
}
