package registry

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/otelsink/otelsink/proto"
)

// ErrWrongID is wrapped into the error for a fixed schema ID under which the
// registry holds nothing, or a schema that cannot be that of the records.
var ErrWrongID = errors.New("the fixed schema ID is wrong")

// errUnverified is wrapped into the error for a registry that gave no verdict.
var errUnverified = errors.New("could not be verified")

// verifyID asks the registry what a signal's fixed ID stands for. It reports
// whether that is the records' very schema, and not only one that may be a
// version of it. The error wraps ErrWrongID or errUnverified.
func (r *Registry) verifyID(ctx context.Context, topic, signal string, s Schema) (exact bool, err error) {
	id := r.ids[signal]
	wrong := func(why string) error {
		return fmt.Errorf("schema registry: %w: ID %d %s; correct or unset OTELSINK_%s_SCHEMA_ID", ErrWrongID, id, why, strings.ToUpper(signal))
	}
	subject := Subject(r.subject, topic, signal)
	if contextOf(subject) != "" {
		ctx = sr.WithParams(ctx, sr.Subject(contextOf(subject))) // each context has IDs of its own
	}
	held, err := r.client.SchemaByID(ctx, id)
	if answers(err, sr.ErrSchemaNotFound) {
		return false, wrong("is not in the registry")
	}
	if err == nil && held.Schema == "" {
		err = errors.New("the reply holds no schema")
	}
	if err != nil {
		return false, fmt.Errorf("fixed ID %d %w: %w", id, errUnverified, explain("read the ID for", subject, err))
	}
	own, err := r.bareBody(ctx, s)
	if err != nil {
		return false, fmt.Errorf("fixed ID %d %w: %w", id, errUnverified, err)
	}
	if held.Type != own.Type {
		return false, wrong(fmt.Sprintf("is a schema of type %s, and the records are %s", held.Type, own.Type))
	}
	if unrelated(held, own) {
		return false, wrong("is the schema of other records")
	}
	if s.Language != Protobuf {
		return sameDocument(held.Schema, own.Schema, commentKeys[own.Type]), nil
	}
	exact, err = r.sameProtobuf(ctx, contextOf(subject), held, s.Message.ParentFile())
	if err != nil {
		return false, fmt.Errorf("fixed ID %d %w: %w", id, errUnverified, explain("read the imports for", subject, err))
	}
	return exact, nil
}

// bareBody returns a schema without its references, which takes no request.
func (r *Registry) bareBody(ctx context.Context, s Schema) (sr.Schema, error) {
	if s.Language != Protobuf {
		return r.body(ctx, "", s)
	}
	text, err := proto.Files.ReadFile(s.Message.ParentFile().Path())
	return sr.Schema{Type: sr.TypeProtobuf, Schema: string(text)}, err
}

const (
	// firstVerdictWait is how long a signal's first records wait for the registry.
	firstVerdictWait = time.Second
	// verifyEvery is the pause before an ID that is wrong or unverified is tried again.
	verifyEvery = 10 * time.Second
)

// A Verifier checks fixed schema IDs in the background. It is safe for concurrent use.
type Verifier struct {
	registry *Registry

	mu      sync.Mutex
	signals map[string]*verification
}

// A verification is what is known of one ID. Verifier.mu guards it.
type verification struct {
	wrong    error
	accepted bool // what an ID stands for never changes, so this is final
	asking   bool
	askedAt  time.Time
	// settling ends with the first reply, or when that has taken too long.
	settling context.Context
	settle   context.CancelFunc
}

// NewVerifier returns a Verifier of r's fixed IDs.
func NewVerifier(r *Registry) *Verifier {
	return &Verifier{registry: r, signals: map[string]*verification{}}
}

// Check returns an ErrWrongID if the registry has shown a signal's fixed ID to
// be wrong, and otherwise nil. Only the first calls wait, and briefly, so a
// registry that is absent or refuses the account holds nothing up.
func (v *Verifier) Check(ctx context.Context, topic, signal string, s Schema) error {
	if _, fixed := v.registry.ids[signal]; !fixed {
		return nil
	}
	v.mu.Lock()
	state := v.signals[signal]
	if state == nil {
		wait := firstVerdictWait
		if deadline, ok := ctx.Deadline(); ok {
			wait = min(wait, time.Until(deadline)/2)
		}
		state = &verification{}
		state.settling, state.settle = context.WithTimeout(context.Background(), wait)
		v.signals[signal] = state
	}
	if !state.accepted && !state.asking && time.Since(state.askedAt) > verifyEvery {
		state.asking = true
		go v.ask(state, topic, signal, s)
	}
	v.mu.Unlock()

	<-state.settling.Done()
	v.mu.Lock()
	defer v.mu.Unlock()
	return state.wrong
}

// ask puts the question once. Without a verdict, what was known before stands.
func (v *Verifier) ask(state *verification, topic, signal string, s Schema) {
	defer state.settle()
	ctx, cancel := context.WithTimeout(context.Background(), verifyEvery)
	defer cancel()
	_, err := v.registry.verifyID(ctx, topic, signal, s)

	v.mu.Lock()
	defer v.mu.Unlock()
	state.asking, state.askedAt = false, time.Now()
	if !errors.Is(err, errUnverified) {
		state.wrong, state.accepted = err, err == nil
	}
}
