package check

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/registry"
)

// schemas resolves each schema just as the sink does, but through a dryRun.
func schemas(ctx context.Context, cfg registry.Config, destinations []delivery.Destination) ([]Result, error) {
	if cfg.URL == "" {
		return []Result{{OK, "schemas", "no registry is set, and the format needs none"}}, nil
	}
	configured, err := sr.NewClient(cfg.Options...)
	if err != nil {
		return nil, err
	}
	client := *configured.OptValue(sr.HTTPClient).(*http.Client)
	transport := &dryRun{next: cmp.Or(client.Transport, http.DefaultTransport)}
	client.Transport = transport
	cfg.Options = append(slices.Clip(cfg.Options), sr.HTTPClient(&client))
	reg, err := registry.New(cfg)
	if err != nil {
		return nil, err
	}

	var results []Result
	for _, d := range destinations {
		if d.Signal == otlp.Auto {
			continue
		}
		result := Result{Status: OK, Name: "schema " + d.Signal.String()}
		if d.Topic == "" {
			results = append(results, Result{Skipped, result.Name, noDefault})
			continue
		}
		transport.used = false
		prefix, err := reg.Resolve(ctx, d.Topic, d.Signal.String(), d.Schema)
		id, _, _ := new(sr.ConfluentHeader).DecodeID(prefix) // read only where there is a prefix
		switch pending, isPending := errors.AsType[unregistered](err); {
		case isPending:
			result.Detail = string(pending)
		case err != nil:
			result.Status, result.Detail = Failed, err.Error()
		case transport.used:
			result.Detail = fmt.Sprintf("registered with ID %d", id)
		default:
			result.Detail = fmt.Sprintf("fixed ID %d, taken on trust", id)
		}
		results = append(results, result)
	}
	return results, nil
}

// unregistered ends a dry run at a schema that nothing is known to stand against.
type unregistered string

func (u unregistered) Error() string { return string(u) }

// dryRun passes look-ups on, and asks about compatibility in place of
// registering. It is not safe for concurrent use.
type dryRun struct {
	next http.RoundTripper
	used bool
}

var registration = regexp.MustCompile(`^(.*)(/subjects/([^/]+)/versions)$`)

func (d *dryRun) RoundTrip(req *http.Request) (*http.Response, error) {
	d.used = true
	parts := registration.FindStringSubmatch(req.URL.EscapedPath())
	if parts == nil || req.Method == http.MethodGet {
		return d.next.RoundTrip(req)
	}
	subject, _ := url.PathUnescape(parts[3]) // EscapedPath is always well formed
	pending := func(finding string) error {
		if strings.HasSuffix(subject, ".proto") {
			finding += "; the record's own subject is untested until this import is there"
		}
		return unregistered(fmt.Sprintf("to be registered at first use, which takes write access; subject %q %s", subject, finding))
	}

	req = req.Clone(req.Context())
	req.URL.RawPath = parts[1] + "/compatibility" + parts[2]
	req.URL.Path, _ = url.PathUnescape(req.URL.RawPath)
	resp, err := d.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	var verdict sr.CheckCompatibilityResult
	switch resp.StatusCode {
	case http.StatusOK:
		if err = json.NewDecoder(resp.Body).Decode(&verdict); err == nil && verdict.Is {
			err = pending("holds nothing incompatible")
		}
	case http.StatusNotFound:
		err = pending("is new")
	case http.StatusUnauthorized, http.StatusForbidden:
		err = pending("is not open to this account for a test of compatibility")
	default:
		return resp, nil
	}
	_ = resp.Body.Close()
	if err != nil {
		return nil, err
	}
	// This is how the registration would have been answered.
	resp.StatusCode = http.StatusConflict
	resp.Body = io.NopCloser(strings.NewReader(`{"error_code":409,"message":"the schema fails the test of compatibility"}`))
	return resp, nil
}
