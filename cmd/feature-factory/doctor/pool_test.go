package doctor

import (
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"feature-factory/prime/pool/address"
	"feature-factory/prime/pool/pgtest"
	"feature-factory/prime/settings"
)

// wantOne checks that there is just one finding, and that it has the code and the status, and says each text.
func wantOne(t *testing.T, findings []Finding, code string, status Status, texts ...string) {
	t.Helper()
	if len(findings) != 1 || findings[0].Code != code || findings[0].Status != status {
		t.Errorf("got %+v, want one %s that is %s", findings, code, status)
		return
	}
	for _, text := range texts {
		if !strings.Contains(findings[0].Detail+"\n"+findings[0].Fix, text) {
			t.Errorf("%+v does not say %q", findings[0], text)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEachFailureToConnectHasItsRemedy(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	good := server.NewDatabase(t)
	file := address.PasswordFile(good)
	check := func(url string) []Finding {
		c := new(checker)
		c.Config.Pool.URL = url
		return c.checkDatabase(t.Context())
	}
	wantOne(t, check(good), "pool", OK, "PostgreSQL", "lets factory in")
	wantOne(t, check(good+"&host="+url.PathEscape(server.SocketDir())), "pool", OK, server.SocketDir())
	wantOne(t, check(good+"&dbname=absent"), "pool", Fail, "createdb --owner factory absent")
	wantOne(t, check(good+"&sslmode=sometimes"), "pool", Fail, "cannot be used: failed to configure TLS", "pool.url")
	wantOne(t, check(good+"&sslmode=require"), "pool", Fail, "server refused TLS")

	must(t, os.Chmod(file, 0o640))
	wantOne(t, check(good)[1:], "pool.password", Fail, "chmod 600")
	must(t, os.Remove(file))
	line := "127.0.0.1:" + strconv.Itoa(server.Port()) + ":test1:factory:PASSWORD"
	wantOne(t, check(good), "pool", Fail, file+" cannot be read: no such file", line)
	must(t, os.WriteFile(file, []byte("elsewhere:*:*:*:hunter2\n"), 0o600))
	wantOne(t, check(good), "pool", Fail, "has none for this server", line)
	must(t, os.WriteFile(file, []byte("*:*:*:*:hunter2\n"), 0o600))
	wantOne(t, check(good), "pool", Fail, "refuses the password that "+file+" has")

	server.Crash()
	wantOne(t, check(good), "pool", Fail, "no PostgreSQL listens", "listen_addresses")
}

func TestOnlyAPlainConnectionToAnotherHostGetsAWarning(t *testing.T) {
	t.Parallel()
	wantOne(t, checkTLS("192.0.2.1:5432", false), "pool.tls", Warn, "sslmode=verify-full")
	if got := append(checkTLS("192.0.2.1:5432", true), checkTLS("127.0.0.1:5432", false)...); len(got) > 0 {
		t.Errorf("got %+v", got)
	}
}

func TestSettingsThatWouldGiveARunTheDatabaseFail(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	keys, sockets, link := filepath.Join(dir, "keys"), filepath.Join(dir, "sockets"), filepath.Join(dir, "link")
	for _, file := range []string{keys + "/pgpass", sockets + "/.s.PGSQL.6000"} {
		must(t, os.Mkdir(filepath.Dir(file), 0o700))
		must(t, os.WriteFile(file, []byte("*:*:*:*:hunter2\n"), 0o600))
	}
	must(t, os.Symlink(keys, link))
	local := "postgres://me@/f?port=6000&host=" + sockets + "&passfile=" + keys + "/pgpass"
	for says, allowed := range map[string]settings.Confine{
		"`confine: off`":         {Off: true},
		"`network: host`":        {HostNetwork: true},
		keys + "/pgpass":         {Write: []string{link}},
		"the socket":             {Read: []string{sockets}},
		"confine.ports has 6000": {Ports: []int{6000}},
	} {
		wantOne(t, checkSeparation(local, allowed), "pool.confine", Fail, says)
		if got := checkSeparation("", allowed); len(got) > 0 {
			t.Errorf("without a pool: %+v", got)
		}
	}
	harmless := settings.Confine{Read: []string{dir + "/key", sockets}, Ports: []int{6000}}
	if got := checkSeparation(local+"&host=192.0.2.1", harmless); len(got) > 0 {
		t.Errorf("with a database on another host: %+v", got)
	}

	env := []string{"PGPASSWORD=hunter2", "DATABASE_URL=postgres://me:hunter2@db/f", "OTHER=hunter22"}
	wantOne(t, checkPasswordInVariables(local, env), "pool.password", Fail, "in PGPASSWORD and DATABASE_URL\n")
	wantOne(t, checkSharedFolders(local+"&passfile=/usr/bin/env", nil), "pool.password", Warn, "a folder that runs see")
}

func TestAServiceThatIsCutOffFails(t *testing.T) {
	t.Parallel()
	c := new(checker)
	c.service.Load.PoolDown = "the database does not answer"
	wantOne(t, c.checkMembership(), "pool.service", Fail, "the database does not answer")
}
