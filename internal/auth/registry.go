package auth

import (
	"fmt"
	"net/http"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/otelsink/otelsink/internal/registry"
)

// Registry is how to reach a schema registry. Give at most one of Login, Token
// and OAuth.
type Registry struct {
	TLS   TLS
	Login Login
	Token Secret
	OAuth *OAuth
	// LoginInURL says that the client has credentials from the URL instead.
	LoginInURL bool
	// Headers are added to every request.
	Headers map[string]string
}

// HasCredentials reports whether requests get an Authorization header.
func (r Registry) HasCredentials() bool {
	return r.Login.Username != "" || r.Token.Given() || r.OAuth != nil
}

// Options returns the client's options, or nil if it needs none.
func (r Registry) Options() (options []sr.ClientOpt) {
	addsHeaders := r.HasCredentials() || len(r.Headers) > 0
	if r.TLS.Given() || r.LoginInURL || addsHeaders {
		options = append(options, sr.HTTPClient(r.TLS.httpClient()))
	}
	if addsHeaders {
		options = append(options, sr.PreReq(func(req *http.Request) error {
			if err := r.authorize(req); err != nil {
				return fmt.Errorf("%w: %w", registry.ErrNoCredentials, err)
			}
			return nil
		}))
	}
	return options
}

func (r Registry) authorize(req *http.Request) (err error) {
	for name, value := range r.Headers {
		req.Header.Set(name, value)
	}
	var secret string
	switch {
	case r.Login.Username != "":
		secret, err = r.Login.Password.Read()
		req.SetBasicAuth(r.Login.Username, secret)
		return err
	case r.OAuth != nil:
		secret, err = r.OAuth.Token(req.Context())
	case r.Token.Given():
		secret, err = r.Token.Read()
	default:
		return nil
	}
	req.Header.Set("Authorization", "Bearer "+secret)
	return err
}
