package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/reflect/protoreflect"
)

var contextPrefix = regexp.MustCompile(`^:\.[^:]*:`)

// contextOf returns the ":.name:" that puts a subject in a context, or "".
func contextOf(subject string) string { return contextPrefix.FindString(subject) }

// ensure returns a schema's ID and version under a subject. It looks before it
// writes, so read access is enough once the schema is there. The file is the
// one that declares the message.
func (r *Registry) ensure(ctx context.Context, subject string, body sr.Schema, file protoreflect.FileDescriptor) (sr.SubjectSchema, error) {
	found, err := r.client.LookupSchema(ctx, subject, body)
	if hasStatus(err, http.StatusNotFound) {
		found, err = r.findByMeaning(ctx, subject, body, file)
		// An account or a gateway that does not list the versions may still register one.
		if isRefusal(err) {
			if r.lookupOnly {
				return found, explain("look up", subject, &missingSchema{subject, body})
			}
			if err := r.register(ctx, subject, body); err != nil {
				return found, explain("register", subject, err)
			}
			found, err = r.awaitRegistered(ctx, subject, body)
		}
	}
	if err == nil && found.Version <= 0 {
		err = errors.New("the reply names no schema version")
	}
	if err != nil {
		return found, explain("look up", subject, err)
	}
	return found, nil
}

// register adds a version to a subject. The client's CreateSchema is avoided
// because it needs access to the whole registry.
func (r *Registry) register(ctx context.Context, subject string, body sr.Schema) error {
	const assignedByRegistry = -1
	_, err := r.client.RegisterSchema(ctx, subject, body, assignedByRegistry, assignedByRegistry)
	if hasStatus(err, http.StatusInternalServerError) && r.cannotCompare(ctx, subject, body) {
		return errCannotCompare
	}
	return err
}

// cannotCompare tells a registry whose test of compatibility breaks on a schema
// from one that is unwell: the first still serves the subject's latest version.
func (r *Registry) cannotCompare(ctx context.Context, subject string, body sr.Schema) bool {
	if _, err := r.client.CheckCompatibility(ctx, subject, latestOnly, body); !hasStatus(err, http.StatusInternalServerError) {
		return false
	}
	_, err := r.client.SchemaByVersion(ctx, subject, latestOnly)
	return err == nil
}

// awaitRegistered looks up a schema that was just registered, to learn its
// version. The node that answers may be a follower that does not have it yet.
func (r *Registry) awaitRegistered(ctx context.Context, subject string, body sr.Schema) (sr.SubjectSchema, error) {
	const firstPause, lastPause = 25 * time.Millisecond, 800 * time.Millisecond
	for pause := firstPause; ; pause *= 2 {
		found, err := r.client.LookupSchema(ctx, subject, body)
		if !hasStatus(err, http.StatusNotFound) {
			return found, err
		}
		if pause > lastPause {
			return found, fmt.Errorf("%w: %w", errLagging, ErrBusy)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return found, fmt.Errorf("%w: %w", errLagging, ctx.Err())
		}
	}
}
