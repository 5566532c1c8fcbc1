package auth

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFileTakesEffectOnceItIsLeftAlone(t *testing.T) {
	file := File{"TOKEN_FILE", filepath.Join(t.TempDir(), "token")}
	synctest.Test(t, func(t *testing.T) {
		write := func(content string) {
			if os.WriteFile(file.Path, []byte(content), 0o600) != nil || os.Chtimes(file.Path, time.Now(), time.Now()) != nil {
				t.Fatal("cannot write the file")
			}
		}
		write("old")
		readings := 0
		load := func() (string, error) {
			readings++
			return Secret{File: file}.Read()
		}
		token, err := newRotating(load, slog.New(slog.DiscardHandler), file)
		if err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Hour)
		write("ne")
		half := token.current()
		write("new")
		time.Sleep(rereadInterval)
		whole, again := token.current(), token.current()
		if half != "old" || whole != "new" || again != "new" || readings != 3 {
			t.Errorf("got %q, %q and %q in %d readings", half, whole, again, readings)
		}
	})
}
