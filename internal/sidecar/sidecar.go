// Package sidecar is what the sink and the source have in common as containers
// beside Numaflow: a socket for it to find, and a server that lets it finish.
package sidecar

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/numaproj/numaflow-go/pkg/info"
	"google.golang.org/grpc"
)

const (
	// MaxMessageBytes is the largest gRPC message, which is fixed in Numaflow.
	MaxMessageBytes = 64 << 20
	drainTimeout    = 15 * time.Second
)

// Listen writes the server-info file that Numaflow waits for, and opens the socket.
func Listen(dir, socket, infoFile string, role info.ContainerType) (_ net.Listener, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot serve in %q (SOCKET_DIR): %w", dir, err)
		}
	}()
	serverInfo := info.GetDefaultServerInfo()
	serverInfo.MinimumNumaflowVersion = info.MinimumNumaflowVersion[role]
	if err := info.Write(serverInfo, info.WithServerInfoFilePath(filepath.Join(dir, infoFile))); err != nil {
		return nil, err
	}
	if err := os.Remove(filepath.Join(dir, socket)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return net.Listen("unix", filepath.Join(dir, socket))
}

// Drain waits for a server's streams to end, for up to 15 s, and stops it.
func Drain(server *grpc.Server) {
	force := time.AfterFunc(drainTimeout, server.Stop)
	defer force.Stop()
	server.GracefulStop()
}
