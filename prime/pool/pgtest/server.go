// Package pgtest gives tests a real PostgreSQL, started from the machine's own programs, and a network that can be cut.
//
// It guarantees that no server and no folder outlives the test's process, even one that is killed.
package pgtest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// defaultSettings make a server small and quick. Killing its processes loses nothing that fsync would have kept.
var defaultSettings = []string{
	"listen_addresses=127.0.0.1",
	"max_connections=300",
	"shared_buffers=32MB",
	"dynamic_shared_memory_type=mmap", // A crash would otherwise leave files in /dev/shm.
	"fsync=off",
}

// A Server is a PostgreSQL on the loopback that asks for a password. It is safe for concurrent use.
type Server struct {
	tb        testing.TB // It is nil for the shared server.
	cluster   *cluster
	scratch   *scratch
	settings  []string
	port      int
	databases atomic.Int64

	mu      sync.Mutex
	running *postmaster // It is nil after a crash.
}

// Start starts a server that stops when the test ends. Each setting is written as in "fsync=on".
// It skips the test in short mode. It also skips it where there is no PostgreSQL, unless CI is set, and then it fails.
func Start(tb testing.TB, settings ...string) *Server {
	tb.Helper()
	need(tb)
	s, err := newServer(settings)
	if err != nil {
		tb.Fatal(err)
	}
	s.tb = tb
	tb.Cleanup(s.stop)
	return s
}

var shared = sync.OnceValues(func() (*Server, error) { return newServer(nil) })

// Shared returns the one server that all the tests of this process may use, and none may crash. It skips as [Start] does.
func Shared(tb testing.TB) *Server {
	tb.Helper()
	need(tb)
	s, err := shared()
	if err != nil {
		tb.Fatal(err)
	}
	return s
}

func newServer(settings []string) (*Server, error) {
	c, err := template()
	if err != nil {
		return nil, err
	}
	folder, err := newScratch(c.owner)
	if err != nil {
		return nil, err
	}
	s := &Server{cluster: c, scratch: folder, settings: settings}
	err = c.copyTo(s.dataDir())
	if err == nil {
		err = s.startOnFreePort()
	}
	if err != nil {
		folder.remove()
		return nil, err
	}
	return s, nil
}

// These bound the ports of servers. They lie below those that the system hands out, which could be taken during a crash.
const (
	firstPort = 12000
	portCount = 18000
)

func (s *Server) startOnFreePort() (err error) {
	for range 10 {
		s.port = firstPort + rand.N(portCount)
		err = s.start()
		if err == nil || !strings.Contains(err.Error(), "Address already in use") {
			break
		}
	}
	return err
}

func (s *Server) start() (err error) {
	cmd := s.cluster.command("postgres", "-D", s.dataDir(), "-k", s.SocketDir(), "-p", strconv.Itoa(s.port))
	for _, setting := range slices.Concat(defaultSettings, s.settings) {
		cmd.Args = append(cmd.Args, "-c", setting)
	}
	s.running, err = startPostmaster(cmd, s.scratch)
	return err
}

func (s *Server) dataDir() string { return filepath.Join(s.scratch.path, "data") }

// SocketDir returns the folder of the server's Unix socket.
func (s *Server) SocketDir() string { return s.scratch.path }

// Port returns the server's port, which stays the same through a restart.
func (s *Server) Port() int { return s.port }

// NewDatabase creates an empty database, and returns its URL. That has no password, but its passfile parameter names a
// file that has one for any host and port. The user owns the database, and is no superuser.
func (s *Server) NewDatabase(tb testing.TB) string {
	tb.Helper()
	name := fmt.Sprintf("test%d", s.databases.Add(1))
	if err := s.execute("CREATE DATABASE " + name + " OWNER " + owningRole); err != nil {
		tb.Fatal(err)
	}
	if s.tb == nil {
		tb.Cleanup(func() {
			if err := s.execute("DROP DATABASE " + name + " WITH (FORCE)"); err != nil {
				tb.Error(err)
			}
		})
	}
	passfile := filepath.Join(tb.TempDir(), "pgpass")
	if err := os.WriteFile(passfile, []byte("*:*:*:"+owningRole+":"+s.cluster.password+"\n"), 0o600); err != nil {
		tb.Fatal(err)
	}
	escaped := strings.ReplaceAll(url.QueryEscape(passfile), "+", "%20") // To PostgreSQL a plus is no space.
	return fmt.Sprintf("postgres://%s@127.0.0.1:%d/%s?sslmode=disable&passfile=%s", owningRole, s.port, name, escaped)
}

// Superuser returns a connection string for the superuser, who can see the whole server's load.
func (s *Server) Superuser() string {
	return fmt.Sprintf("host=%s port=%d dbname=postgres user=%s password=%s", s.SocketDir(), s.port, superuser, s.cluster.password)
}

// execute runs a statement as the superuser.
func (s *Server) execute(statement string) error {
	ctx := context.Background() // A test's own context has ended by the time of its cleanup.
	conn, err := pgconn.Connect(ctx, s.Superuser())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return conn.Exec(ctx, statement).Close()
}

// Crash kills all of the server's processes, and returns when they are gone. It does nothing to a server that is down.
func (s *Server) Crash() {
	if s.tb == nil {
		panic("pgtest: the shared server must not crash: use Start")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil {
		return
	}
	if err := s.running.kill(); err != nil {
		s.tb.Error(err)
	}
	s.running = nil
}

// Restart starts the server again, and returns when it has recovered. If it is still running, it crashes first.
func (s *Server) Restart() {
	s.Crash()
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.start(); err != nil {
		s.tb.Error(err)
	}
}

func (s *Server) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil {
		_ = s.start() // Only a server frees the shared memory that its crash has left.
	}
	if s.running != nil {
		s.running.quit()
	}
	s.scratch.remove()
}

func run(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd.Path, err, output)
	}
	return nil
}
