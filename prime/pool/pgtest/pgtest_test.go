package pgtest_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"feature-factory/prime/pool/pgtest"
)

// patience is how long a test waits to see that something does not happen.
const patience = 200 * time.Millisecond

func connect(t *testing.T, url string) *pgconn.PgConn {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Conn().Close() })
	return conn
}

// query returns the first value of the last statement's result, or "".
func query(t *testing.T, conn *pgconn.PgConn, sql string) string {
	t.Helper()
	results, err := conn.Exec(t.Context(), sql).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	if rows := results[len(results)-1].Rows; len(rows) > 0 {
		return string(rows[0][0])
	}
	return ""
}

func TestEachDatabaseIsNewAndNeedsThePassword(t *testing.T) {
	t.Parallel()
	server := pgtest.Shared(t)
	for range 2 {
		url := server.NewDatabase(t)
		query(t, connect(t, url), "CREATE TABLE notes (n int)")
		if _, err := pgconn.Connect(t.Context(), url+"&password=wrong"); !strings.Contains(fmt.Sprint(err), "28P01") {
			t.Errorf("with a wrong password: %v", err)
		}
	}
}

func TestACrashKeepsOnlyWhatWasCommitted(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	url := server.NewDatabase(t)
	conn := connect(t, url)
	query(t, conn, "CREATE TABLE notes (n int); INSERT INTO notes VALUES (1)")
	query(t, conn, "BEGIN; INSERT INTO notes VALUES (2)")

	server.Crash()
	if said, _ := io.ReadAll(conn.Conn()); len(said) > 0 {
		t.Errorf("the server had time to say %q", said)
	}
	if _, err := pgconn.Connect(t.Context(), url); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("while it is down: %v", err)
	}
	server.Restart()
	if got := query(t, connect(t, url), "SELECT sum(n) FROM notes"); got != "1" {
		t.Errorf("the sum is %s", got)
	}
	server.Crash() // A test may end with its server down.
}

func TestACutLinkDeliversLate(t *testing.T) {
	t.Parallel()
	url := pgtest.Shared(t).NewDatabase(t)
	link := pgtest.NewLink(t, url)
	direct, linked := connect(t, url), connect(t, link.URL)
	query(t, direct, "CREATE TABLE notes (n int); LISTEN written")

	link.Cut()
	linked.Exec(t.Context(), "INSERT INTO notes VALUES (1); NOTIFY written")
	linked.Conn().Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	if _, err := pgconn.Connect(ctx, link.URL); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a new connection: %v", err)
	}
	if got := query(t, direct, "SELECT count(*) FROM notes"); got != "0" {
		t.Fatal("the statement passed the cut")
	}

	link.Heal()
	if err := direct.WaitForNotification(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := query(t, connect(t, link.URL), "SELECT count(*) FROM notes"); got != "1" {
		t.Errorf("there are %s rows", got)
	}
}

func TestDropResetsConnectionsAndAllowsNewOnes(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, pgtest.Shared(t).NewDatabase(t))
	conn := connect(t, link.URL)
	link.Drop()
	if _, err := io.ReadAll(conn.Conn()); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("the old connection: %v", err)
	}
	query(t, connect(t, link.URL), "SELECT 1")
}

func TestNoServerOutlivesAKilledTest(t *testing.T) {
	t.Parallel()
	if os.Getenv("PGTEST_VICTIM") != "" {
		server := pgtest.Start(t)
		fmt.Println(server.Port(), server.SocketDir())
		_, _ = io.ReadAll(os.Stdin)
		return
	}
	pgtest.Shared(t) // This skips where the victim would.
	victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), "PGTEST_VICTIM=1")
	_, inErr := victim.StdinPipe()
	output, outErr := victim.StdoutPipe()
	if err := errors.Join(inErr, outErr, victim.Start()); err != nil {
		t.Fatal(err)
	}
	var port, dir string
	if _, err := fmt.Fscanln(bufio.NewReader(output), &port, &dir); err != nil {
		t.Fatal(err)
	}
	_ = victim.Process.Kill()
	_ = victim.Wait()

	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		conn, dialErr := net.Dial("tcp", "127.0.0.1:"+port)
		if dialErr == nil {
			conn.Close()
		} else if _, err := os.Stat(dir); err != nil {
			return
		}
	}
	t.Errorf("the server on port %s, or %s, is still there", port, dir)
}
