package registry

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/twmb/franz-go/pkg/sr"
)

const checkAddress = "check that OTELSINK_SCHEMA_REGISTRY_URL is the address of a running schema registry"

// ErrNotRegistered is wrapped into the error for a schema that the registry
// lacks, where Config.LookupOnly forbids registering it.
var ErrNotRegistered = errors.New("the schema is not registered")

// ErrNoCredentials is for a request hook in Config.Options to wrap when it
// cannot get credentials.
var ErrNoCredentials = errors.New("no credentials")

// ErrBusy is wrapped into the error for a reply that another try may get past.
var ErrBusy = errors.New("the registry is unwell or busy")

var (
	errCannotCompare = errors.New("HTTP 500 from the registry's test of compatibility with the subject's earlier schema")
	errLagging       = errors.New("the schema was registered but is not served yet")
)

func isBusy(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests
}

// hasStatus reports whether err is a reply with the given HTTP status.
func hasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*sr.ResponseError](err)
	return ok && refusal.StatusCode == status
}

// isRefusal reports whether err is a reply that another try will not change.
func isRefusal(err error) bool {
	refusal, ok := errors.AsType[*sr.ResponseError](err)
	return ok && !isBusy(refusal.StatusCode)
}

// explain returns an error that names a failed request's subject, cause and fix.
func explain(action, subject string, err error) error {
	fix := checkAddress
	if refusal, ok := errors.AsType[*sr.ResponseError](err); ok {
		err, fix = cause(refusal), fixFor(refusal)
	} else if errors.Is(err, errCannotCompare) {
		fix = "some registries cannot compare recursive schemas: choose another subject with OTELSINK_SCHEMA_SUBJECT, or set its compatibility level to NONE"
	} else if errors.Is(err, errLagging) {
		fix = "check that the registry's followers keep up with its leader"
	} else if errors.Is(err, ErrNoCredentials) {
		fix = "the registry was not asked"
	} else if errors.Is(err, ErrNotRegistered) {
		fix = "register it, set OTELSINK_SCHEMA_REGISTER to true, or give the signal a fixed schema ID"
	} else if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		fix = "set OTELSINK_SCHEMA_REGISTRY_TLS_CA_FILE to the CA that signed the registry's certificate, and use a name that it covers"
	} else if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		fix = "the registry refused the TLS handshake: check OTELSINK_SCHEMA_REGISTRY_TLS_CERT_FILE and its key"
	}
	return fmt.Errorf("schema registry: %s subject %q: %w; %s", action, subject, err, fix)
}

// cause quotes the reply only where it is a verdict on the schema. Any other
// may come from a proxy that echoes the request, credentials included.
func cause(refusal *sr.ResponseError) error {
	status := fmt.Sprintf("HTTP %d %s", refusal.StatusCode, http.StatusText(refusal.StatusCode))
	if refusal.StatusCode == http.StatusConflict || refusal.StatusCode == http.StatusUnprocessableEntity {
		return fmt.Errorf("%s: %.500q", status, refusal.Message)
	}
	if isBusy(refusal.StatusCode) {
		return fmt.Errorf("%s: %w", status, ErrBusy)
	}
	return errors.New(status)
}

func fixFor(refusal *sr.ResponseError) string {
	switch {
	case refusal.StatusCode == http.StatusUnauthorized:
		return "check the registry credentials"
	case refusal.StatusCode == http.StatusForbidden:
		return "allow these credentials to read and write the subject"
	case refusal.StatusCode == http.StatusConflict:
		return "the subject holds an incompatible schema: choose another with OTELSINK_SCHEMA_SUBJECT, or relax its compatibility level"
	case refusal.ErrorCode == sr.ErrOperationNotPermitted.Code:
		return "put the subject in READWRITE mode, or register the schema beforehand"
	case refusal.StatusCode == http.StatusUnprocessableEntity:
		return "check that the registry allows this subject name and supports the schema type of OTELSINK_FORMAT"
	case isBusy(refusal.StatusCode):
		return "check the registry's health and load"
	default:
		return checkAddress
	}
}
