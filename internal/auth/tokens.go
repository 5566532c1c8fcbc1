package auth

import (
	"crypto/sha256"
	"log/slog"
	"regexp"
	"strings"
)

// Tokens are the bearer tokens that a server accepts. They follow changes to their
// file, and are safe for concurrent use.
type Tokens struct{ names *rotating[tokenNames] }

// tokenNames holds each token's name under its digest. Only digests are compared,
// so the time taken does not depend on how much of a guess is right.
type tokenNames map[[sha256.Size]byte]string

// OneToken accepts a single token, which has no name. setting is the one that gives
// it directly. The error is a [*FileError].
func OneToken(setting string, secret Secret, log *slog.Logger) (*Tokens, error) {
	origin := secret.File
	if origin.Path == "" {
		origin.Setting = setting
	}
	load := func() (tokenNames, error) {
		text, err := secret.Read()
		if err != nil {
			return nil, err
		}
		token := strings.TrimSpace(text)
		if !wholeToken.MatchString(token) {
			return nil, origin.errorf(`use one token of printable ASCII, without spaces and without "Bearer"`)
		}
		return tokenNames{sha256.Sum256([]byte(token)): ""}, nil
	}
	names, err := newRotating(load, log, secret.File)
	return &Tokens{names}, err
}

// NamedTokens accepts the tokens of a file of NAME=TOKEN lines. The error is a [*FileError].
func NamedTokens(file File, log *slog.Logger) (*Tokens, error) {
	names, err := newRotating(file.namedTokens, log, file)
	return &Tokens{names}, err
}

var (
	wholeToken = regexp.MustCompile(`^[!-~]+$`)
	// A token does not begin with "=", or a bare one in base64 would pass for a name.
	namedToken = regexp.MustCompile(`^([\w.-]+)\s*=\s*["']?([^\s"'=#][^\s"']*)["']?(?:\s+#.*)?$`)
)

func (f File) namedTokens() (tokenNames, error) {
	text, err := Secret{File: f}.Read()
	if err != nil {
		return nil, err
	}
	names := tokenNames{}
	for i, written := range strings.Split(text, "\n") {
		line := strings.TrimSpace(written)
		if line == "" || line[0] == '#' {
			continue
		}
		match := namedToken.FindStringSubmatch(line)
		if match == nil || !wholeToken.MatchString(match[2]) {
			return nil, f.errorf(`line %d is not NAME=TOKEN, with a name of a-z, A-Z, 0-9, ".", "_" and "-", and a token of printable ASCII`, i+1)
		}
		name, digest := match[1], sha256.Sum256([]byte(match[2]))
		if earlier, taken := names[digest]; taken && earlier != name {
			return nil, f.errorf("the token on line %d already has another name", i+1)
		}
		names[digest] = name
	}
	return names, nil
}

// Check judges the value of an authorization header, and returns the token's name.
func (t *Tokens) Check(authorization string) (name string, ok bool) {
	scheme, token, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return "", false
	}
	name, ok = t.names.current()[sha256.Sum256([]byte(strings.TrimSpace(token)))]
	return name, ok
}
