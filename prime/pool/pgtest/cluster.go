package pgtest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

const (
	superuser  = "postgres"
	owningRole = "factory"
	nobody     = 65534 // This is the user and the group of a server that root starts, since PostgreSQL refuses to be root.
)

// programs returns the folder that has PostgreSQL's server.
var programs = sync.OnceValues(func() (string, error) {
	candidates, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	slices.Reverse(candidates)
	if path, err := exec.LookPath("initdb"); err == nil {
		candidates = append(candidates, filepath.Dir(path))
	}
	if output, err := exec.Command("pg_config", "--bindir").Output(); err == nil {
		candidates = append(candidates, strings.TrimSpace(string(output)))
	}
	for _, dir := range candidates {
		if _, err := exec.LookPath(filepath.Join(dir, "postgres")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("it needs PostgreSQL's server: install postgresql")
})

func need(tb testing.TB) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("it needs PostgreSQL")
	}
	_, err := programs()
	if err != nil && os.Getenv("CI") == "" {
		tb.Skip(err)
	}
	if err != nil {
		tb.Fatal(err)
	}
}

// A cluster is a data folder that no server runs in. Each server gets a copy, since initdb takes a second.
type cluster struct {
	programs string
	owner    *syscall.Credential // Nil means this process's own user.
	password string              // It is that of both roles.
	scratch  *scratch
}

var template = sync.OnceValues(func() (c *cluster, err error) {
	c = &cluster{password: rand.Text()}
	if c.programs, err = programs(); err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 {
		c.owner = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	if c.scratch, err = newScratch(c.owner); err != nil {
		return nil, err
	}
	return c, c.initialize()
})

func (c *cluster) initialize() error {
	initdb := c.command("initdb", "--pgdata", c.dataDir(), "--username", superuser,
		"--no-sync", "--no-locale", "--encoding=UTF8", "--wal-segsize=1", "--auth=trust")
	if err := run(initdb); err != nil {
		return err
	}
	roles := c.command("postgres", "--single", "-F", "-D", c.dataDir(), "-c", "exit_on_error=on", "postgres")
	roles.Stdin = strings.NewReader(fmt.Sprintf("ALTER ROLE %s PASSWORD '%s'; CREATE ROLE %s LOGIN PASSWORD '%[2]s'\n",
		superuser, c.password, owningRole))
	if err := run(roles); err != nil {
		return err
	}
	// The method md5 takes SCRAM too, which is how all but old servers store a password.
	return os.WriteFile(filepath.Join(c.dataDir(), "pg_hba.conf"), []byte("local all all md5\nhost all all all md5\n"), 0o600)
}

func (c *cluster) dataDir() string { return filepath.Join(c.scratch.path, "data") }

func (c *cluster) copyTo(dir string) error { return run(exec.Command("cp", "-Rp", c.dataDir(), dir)) }

// command returns one of PostgreSQL's programs, to be run by the cluster's owner and with none of the user's variables.
func (c *cluster) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(c.programs, program), args...)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=C"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: c.owner}
	return cmd
}
