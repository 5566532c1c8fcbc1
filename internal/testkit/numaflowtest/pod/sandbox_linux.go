package pod

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

// sandbox is a thread in network and mount namespaces of its own. The sockets
// and processes that the thread makes are in them too.
type sandbox struct {
	// dir is the sandbox's /var.
	dir       string
	calls     chan func()
	listeners []net.Listener
}

// service connects to something outside a sandbox.
type service func() (net.Conn, error)

// newSandbox makes a sandbox that lasts until the test ends. Inside it, each
// host and port among the keys of services leads to that service.
func newSandbox(t testing.TB, services map[string]service) *sandbox {
	t.Helper()
	// A test's own temporary folder can be too long for a socket's path.
	dir, err := os.MkdirTemp("", "pod")
	must(t, err)
	s := &sandbox{dir: dir, calls: make(chan func())}
	go s.serve()
	t.Cleanup(s.close)
	must(t, s.do(func() error { return s.furnish(services) }))
	return s
}

// serve never unlocks its thread, so that no other goroutine inherits it. Nor
// does it return: the thread's end would kill any process with a parent-death
// signal that the thread had started before, such as the test's broker.
func (s *sandbox) serve() {
	runtime.LockOSThread()
	for call := range s.calls {
		call()
	}
}

// do runs f on the sandbox's thread.
func (s *sandbox) do(f func() error) error {
	result := make(chan error, 1)
	s.calls <- func() { result <- f() }
	return <-result
}

func (s *sandbox) furnish(services map[string]service) error {
	if err := unix.Unshare(unix.CLONE_NEWNET | unix.CLONE_NEWNS); err != nil {
		return fmt.Errorf("making namespaces, which takes root or unshare --map-root-user: %w", err)
	}
	// Without this, the mounts below could spread to the host.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making the mounts private: %w", err)
	}
	if err := raiseLoopback(); err != nil {
		return fmt.Errorf("raising the loopback interface: %w", err)
	}
	hosts := "127.0.0.1 localhost\n"
	for inside, outside := range services {
		host, port, err := net.SplitHostPort(inside)
		if err != nil {
			return err
		}
		hosts += "127.0.0.1 " + host + "\n"
		listener, err := net.Listen("tcp4", "127.0.0.1:"+port)
		if err != nil {
			return err
		}
		s.listeners = append(s.listeners, listener)
		go forward(listener, outside)
	}
	hostsFile := filepath.Join(s.dir, "hosts")
	return errors.Join(
		os.MkdirAll(s.socketDir(), 0o755),
		os.WriteFile(hostsFile, []byte(hosts), 0o644),
		unix.Mount(hostsFile, "/etc/hosts", "", unix.MS_BIND, ""),
		unix.Mount(s.dir, "/var", "", unix.MS_BIND, ""),
	)
}

func (s *sandbox) socketDir() string { return filepath.Join(s.dir, "run", "numaflow") }

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// forward joins each of the listener's connections to a new one to the service.
func forward(listener net.Listener, connect service) {
	for {
		inside, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			outside, err := connect()
			if err != nil {
				_ = inside.Close()
				return
			}
			go relay(inside, outside)
			relay(outside, inside)
		}()
	}
}

// relay copies until either end fails, and passes that on by closing.
func relay(to, from net.Conn) {
	_, _ = io.Copy(to, from)
	_ = to.Close()
}

// Dial connects to the port of addr on the sandbox's loopback interface.
func (s *sandbox) Dial(_, addr string) (net.Conn, error) {
	_, port, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, err
	}
	var conn net.Conn
	err = s.do(func() error {
		// With one literal address, the socket is made on the calling thread.
		conn, err = net.Dial("tcp4", "127.0.0.1:"+port)
		return err
	})
	return conn, err
}

func (s *sandbox) close() {
	for _, listener := range s.listeners {
		_ = listener.Close()
	}
	_ = os.RemoveAll(s.dir)
}
