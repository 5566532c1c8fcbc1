package auth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/kerberos"
)

// Kerberos is the mechanism GSSAPI. It logs in at the first connection, and
// renews its ticket in the background until it is closed. It may be used again
// after that. It is safe for concurrent use, and must not be copied.
type Kerberos struct {
	// Login has no password if there is a Keytab. Its name may end in @REALM.
	Login          Login
	Keytab, Config File
	// Realm defaults to the one in the user's name, and then to Config's.
	Realm, Service string

	mu       sync.Mutex
	client   *client.Client
	madeFrom [sha256.Size]byte
}

// Name implements [sasl.Mechanism].
func (*Kerberos) Name() string { return "GSSAPI" }

// Load reads the files as they are now, without asking a KDC. It returns a client
// and a digest of what that was made from. The error is a [*FileError].
func (k *Kerberos) Load() (made *client.Client, digest [sha256.Size]byte, err error) {
	cfg, cfgText, err := k.Config.readKrb5Conf()
	if err != nil {
		return nil, digest, err
	}
	user, usersRealm, _ := strings.Cut(k.Login.Username, "@")
	realm := cmp.Or(k.Realm, usersRealm, cfg.LibDefaults.DefaultRealm)
	if realm == "" {
		return nil, digest, k.Config.errorf("the file has no default_realm, and no setting gives a realm")
	}
	// Active Directory does not answer the offer of FAST, which gokrb5 takes for a fault.
	noFAST := client.DisablePAFXFAST(true)
	if k.Keytab.Path == "" {
		password, err := k.Login.Password.Read()
		return client.NewWithPassword(user, realm, password, cfg, noFAST), sha256.Sum256([]byte(cfgText + password)), err
	}
	keys, content, err := k.Keytab.readKeytab(user + "@" + realm)
	if err != nil {
		return nil, digest, err
	}
	return client.NewWithKeytab(user, realm, keys, cfg, noFAST), sha256.Sum256(append(content, cfgText...)), nil
}

// readKeytab returns a keytab that has a key for the principal, and its bytes.
func (f File) readKeytab(principal string) (*keytab.Keytab, []byte, error) {
	content, err := f.read()
	if err != nil {
		return nil, nil, err
	}
	keys := keytab.New()
	if keys.Unmarshal(content) != nil {
		// The library's error quotes the keys.
		return nil, nil, f.errorf("the file is not a keytab, or is cut short")
	}
	var held []string
	for _, entry := range keys.Entries {
		held = append(held, entry.Principal.String())
	}
	if !slices.Contains(held, principal) {
		slices.Sort(held)
		return nil, nil, f.errorf("the keytab has no key for %q, only for %q", principal, slices.Compact(held))
	}
	return keys, content, nil
}

// Authenticate implements [sasl.Mechanism].
func (k *Kerberos) Authenticate(ctx context.Context, host string) (sasl.Session, []byte, error) {
	type opening struct {
		session sasl.Session
		first   []byte
		err     error
	}
	// gokrb5 takes no context, so a silent KDC is waited for on the side.
	done := make(chan opening, 1)
	go func() {
		session, first, err := k.open(ctx, host)
		done <- opening{session, first, err}
	}()
	select {
	case o := <-done:
		return o.session, o.first, o.err
	case <-ctx.Done():
		return nil, nil, fmt.Errorf("no Kerberos ticket: waiting for the KDC: %w", ctx.Err())
	}
}

func (k *Kerberos) open(ctx context.Context, host string) (sasl.Session, []byte, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	fresh, madeFrom, err := k.Load()
	if err != nil {
		return nil, nil, err
	}
	if k.client != nil && k.madeFrom == madeFrom {
		session, first, err := k.start(ctx, host)
		if err == nil {
			return session, first, nil
		}
	}
	// There is no ticket, the files have changed, or the ticket is of no more use.
	k.logOut()
	k.client, k.madeFrom = fresh, madeFrom
	session, first, err := k.start(ctx, host)
	if err != nil {
		k.logOut()
		// Not wrapped: the cause would be taken for a failure to reach a broker.
		return nil, nil, fmt.Errorf("no Kerberos ticket: %v (fix: %s)", err, k.fix(err))
	}
	return session, first, nil
}

func (k *Kerberos) start(ctx context.Context, host string) (sasl.Session, []byte, error) {
	return kerberos.Auth{Client: k.client, Service: k.Service}.AsMechanism().Authenticate(ctx, host)
}

// fix goes by an error's text, as gokrb5 keeps nothing else of its cause.
func (k *Kerberos) fix(err error) string {
	says := func(text string) bool { return strings.Contains(err.Error(), text) }
	wrongKey := says("PREAUTH_FAILED") || says("password/keytab incorrect") || says("not found in keytab")
	switch {
	case says("SKEW") || says("clock skew"):
		return "set this host's clock by the KDC's"
	case wrongKey && k.Keytab.Path != "":
		return "the keytab in " + k.Keytab.Setting + " lacks the principal's present key; export it again"
	case wrongKey:
		return "check the password"
	case says("S_PRINCIPAL_UNKNOWN"):
		return "the KDC must know the broker as " + k.Service + "/HOST; check the service name and the broker's host name"
	case says("KDC_ERR_"):
		return "check the user name, the realm and the account's state"
	}
	return "check the realm's KDCs in " + k.Config.Setting
}

// Close implements [sasl.ClosingMechanism]. It ends the renewal, and does not wait
// for an exchange with the KDC that is under way.
func (k *Kerberos) Close() {
	go func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.logOut()
	}()
}

func (k *Kerberos) logOut() {
	if k.client != nil {
		k.client.Destroy()
		k.client = nil
	}
}
