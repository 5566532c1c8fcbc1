// Package auth turns credentials into options for the Kafka and registry
// clients, and checks those of the source's senders. A rotated file needs no
// restart, and no error holds a secret.
package auth

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A File is a path and the setting that gave it, which errors name.
type File struct{ Setting, Path string }

// A FileError says why a setting's file cannot be used. It leaves out the path,
// which may be a secret that was put in the wrong setting.
type FileError struct {
	Setting string
	Err     error
}

func (e *FileError) Error() string { return e.Setting + ": " + e.Err.Error() }
func (e *FileError) Unwrap() error { return e.Err }

func (f File) errorf(format string, args ...any) error {
	return &FileError{f.Setting, fmt.Errorf(format, args...)}
}

// read returns the file's text, decoded as its byte order mark says if it has one.
func (f File) read() ([]byte, error) {
	content, err := os.ReadFile(f.Path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, f.errorf("cannot read the file: %v", failure.Err)
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, f.errorf("cannot read the file: %v", err)
	}
	return content, nil
}

// A Secret is given directly or, if File has a path, in that file.
type Secret struct {
	Value string
	File  File
}

// Given reports whether there is a value or a file.
func (s Secret) Given() bool { return s.Value != "" || s.File.Path != "" }

// Read returns the secret as it is now. A file loses one trailing line break.
// The error is a [*FileError].
func (s Secret) Read() (string, error) {
	if s.File.Path == "" {
		return s.Value, nil
	}
	content, err := s.File.read()
	if err != nil {
		return "", err
	}
	text, cut := strings.CutSuffix(string(content), "\n")
	if cut {
		text = strings.TrimSuffix(text, "\r")
	}
	if text == "" {
		return "", s.File.errorf("the file is empty")
	}
	return text, nil
}
