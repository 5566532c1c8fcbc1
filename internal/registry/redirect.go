package registry

import (
	"errors"
	"fmt"
	"net/http"
)

// StayEncrypted refuses a redirect from https to http, on which net/http would
// send a host's credentials again, in the clear.
func StayEncrypted(next *http.Request, before []*http.Request) error {
	const mostRedirects = 10 // as net/http has it
	if before[0].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return errors.New("a redirect from https to http is not followed")
	}
	if len(before) >= mostRedirects {
		return fmt.Errorf("stopped after %d redirects", mostRedirects)
	}
	return nil
}
