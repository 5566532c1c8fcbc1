// Package maventest keeps the Java programs that tests run in the user's cache folder.
package maventest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

// fetching keeps parallel tests from filling Maven's own repository at the same time.
var fetching sync.Mutex

// Fetch returns the folder that a goal of Maven's dependency plugin fills from
// a pom.xml. Only the first call for a version of that file runs Maven. Several
// processes may call it at once.
func Fetch(ctx context.Context, name string, pom []byte, goal string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "otelsink", fmt.Sprintf("%s-%.6x", name, sha256.Sum256(pom)))
	fetching.Lock()
	defer fetching.Unlock()
	if exists(dir) {
		return dir, nil
	}
	if err := fill(ctx, dir, pom, goal); err != nil {
		return "", fmt.Errorf("fetching %s with Maven: %w", name, err)
	}
	return dir, nil
}

// fill makes dir appear whole or not at all.
func fill(ctx context.Context, dir string, pom []byte, goal string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	work, err := os.MkdirTemp(filepath.Dir(dir), "fetch")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()
	file, jars := filepath.Join(work, "pom.xml"), filepath.Join(work, "jars")
	if err := os.WriteFile(file, pom, 0o600); err != nil {
		return err
	}
	mvn := exec.CommandContext(ctx, "mvn", "--batch-mode", "--quiet", "--file", file, "dependency:"+goal, "-DoutputDirectory="+jars)
	if out, err := mvn.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	if err := os.Rename(jars, dir); err != nil && !exists(dir) {
		return err
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
