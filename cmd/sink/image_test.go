//go:build image && linux

package main

import (
	"crypto/x509"
	"debug/elf"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

const imageUID = 65532

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func buildah(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.Command("buildah", args...)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("buildah %v: %v", args, err)
	}
	return strings.TrimSpace(string(out))
}

// TestImage tests the images that .ci/checks/70-image builds.
func TestImage(t *testing.T) {
	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		t.Run(arch, func(t *testing.T) {
			container := buildah(t, "from", "--pull-never", "otelsink:"+arch)
			t.Cleanup(func() { buildah(t, "rm", container) })
			root := buildah(t, "mount", container)

			var image struct {
				Architecture string
				Config       struct {
					User       string
					Entrypoint []string
				}
			}
			if err := json.Unmarshal([]byte(buildah(t, "inspect", "--format", `{{printf "%s" .Config}}`, container)), &image); err != nil {
				t.Fatal(err)
			}
			if image.Architecture != arch || image.Config.User != fmt.Sprintf("%d:%[1]d", imageUID) || !slices.Equal(image.Config.Entrypoint, []string{"/sink"}) {
				t.Errorf("the image's configuration is %+v", image)
			}

			size := readOnlySize(t, root)
			t.Logf("%.1f MB unpacked", float64(size)/1e6)
			if size >= 40e6 {
				t.Error("the image is not under 40 MB")
			}
			if !x509.NewCertPool().AppendCertsFromPEM(must(os.ReadFile(root + "/etc/ssl/certs/ca-certificates.crt"))) {
				t.Error("the image has no CA certificates")
			}
			binary := must(elf.Open(root + "/sink"))
			defer func() { _ = binary.Close() }()
			if binary.Machine != machine || binary.Section(".interp") != nil || binary.Section(".symtab") != nil {
				t.Errorf("the binary, for %s, is not a static and stripped one for %s", binary.Machine, machine)
			}

			if arch == runtime.GOARCH {
				if got, want := buildah(t, "run", container, "/sink", "--version"), "sink "+os.Getenv("IMAGETEST_VERSION"); got != want {
					t.Errorf("got %q, want %q", got, want)
				}
				deliverFrom(t, container)
				readOnlySize(t, root)
			}
		})
	}
}

// readOnlySize sums a tree's files and requires that the image's user can write
// to none of it.
func readOnlySize(t *testing.T, root string) (size int64) {
	t.Helper()
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info := must(entry.Info())
		if owner(info) != 0 || info.Mode()&0o002 != 0 {
			t.Errorf("%s has the owner %d and the mode %s", path, owner(info), info.Mode())
		}
		size += info.Size()
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return size
}

func owner(info fs.FileInfo) uint32 { return info.Sys().(*syscall.Stat_t).Uid }

// launcher runs the container with the rig's settings. The socket's folder is
// mounted where Numaflow mounts it, with the mode of an emptyDir.
const launcher = `#!/bin/sh
export PATH=%q BUILDAH_ISOLATION=chroot CONTAINERS_STORAGE_CONF=%q
chmod 777 "$OTELSINK_SOCKET_DIR"
exec buildah run --volume "$OTELSINK_SOCKET_DIR:/var/run/numaflow" \
	$(env | sed -n '/^OTELSINK_SOCKET_DIR=/d; s/^OTELSINK_/--env=&/p') %q /sink
`

func deliverFrom(t *testing.T, container string) {
	script := filepath.Join(t.TempDir(), "launch")
	if err := os.WriteFile(script, fmt.Appendf(nil, launcher, os.Getenv("PATH"), os.Getenv("CONTAINERS_STORAGE_CONF"), container), 0o700); err != nil {
		t.Fatal(err)
	}
	rig := sinktest.NewFake(t)
	sink := rig.Exec(script)
	defer sink.Wait()
	stream := sink.Dial()
	defer sink.Signal(syscall.SIGTERM)
	defer func() { _ = stream.Close() }()

	stream.Deliver(oneLog, oneLog, oneLog)
	if n := len(rig.Read(rig.Topic(convert.Logs))); n != 3 {
		t.Errorf("%d records, want 3", n)
	}
	if uid := owner(must(os.Stat(filepath.Join(sink.SocketDir, "sink.sock")))); uid != imageUID {
		t.Errorf("the sink runs as user %d, want %d", uid, imageUID)
	}
}
