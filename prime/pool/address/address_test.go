package address_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"feature-factory/prime/pool/address"
)

func TestCheckTakesWhatPostgreSQLDoes(t *testing.T) {
	t.Parallel()
	for _, url := range []string{
		"postgres://factory@db.internal/factory",
		"postgresql://factory@[::1]:5433/factory?sslmode=verify-full&passfile=/etc/a%20b+c",
		"postgres://a:5432,b:5433/factory?target_session_attrs=primary",
		"postgres:///factory?host=/run/postgresql",
		"postgres://%2Frun%2Fpostgresql/factory",
		"postgres://me%40corp@db:5432/factory?",
	} {
		if err := address.Check(url); err != nil {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func TestCheckRefusesTheRestWithoutQuotingIt(t *testing.T) {
	t.Parallel()
	for url, want := range map[string]string{
		"postgres://me:hunter2@db/f":              "a password",
		"postgres://:hunter2@db/f":                "a password",
		"postgres://me:12/hunter2@db/f":           "a password",
		"postgres://me:a?hunter2@db/f":            "a password",
		"postgres://me@corp:hunter2@db/f":         "a password",
		"postgres://db/f?a=b&password=hunter2":    "a password",
		"postgres://db/f?%70assword=hunter2":      "a password",
		"postgres://db/f?Password=hunter2":        "a password",
		"postgres://db/f?sslpassword=hunter2":     "a password",
		"postgres://db/f?a=b;password=hunter2":    "a password",
		"postgres://db/f?hunter2=%":               "key=value",
		"postgres://db/f&password=hunter2":        "a password",
		"postgres://db/f?hunter2":                 "key=value",
		"postgres://db/f password=hunter2":        "expected a URL",
		"host=db password=hunter2":                "expected a URL",
		"mysql://me:hunter2@db/f":                 "expected a URL",
		"jdbc:postgresql://db/f?password=hunter2": "expected a URL",
		"postgres://":                             "expected a URL",
	} {
		err := address.Check(url)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", url, err)
		}
	}
}

// clearEnvironment gives the test an empty home and none of PostgreSQL's variables, and returns the home.
func clearEnvironment(t *testing.T) string {
	t.Helper()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "PG") {
			t.Setenv(name, "")
		}
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	return home
}

func TestThePasswordComesOnlyFromTheFileThatIsNamed(t *testing.T) {
	home := clearEnvironment(t)
	t.Setenv("PGPASSWORD", "from-the-environment")
	expect := func(url, file, password string) {
		t.Helper()
		if password != "" {
			if err := os.WriteFile(filepath.Join(home, file), []byte("db:5432:f:me:"+password+"\n"), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		config, err := address.Parse(url)
		if err != nil || config.Password != password {
			t.Fatalf("%s: %+v, %v", url, config, err)
		}
		if got := address.Files(url); got[0] != filepath.Join(home, file) {
			t.Errorf("%s: the files are %q", url, got)
		}
	}
	expect("postgres://me@db/f", ".pgpass", "")
	expect("postgres://me@db/f?", ".pgpass", "one")
	t.Setenv("PGPASSFILE", filepath.Join(home, "other"))
	expect("postgres://me@db/f?sslmode=disable&", "other", "two")
	expect("postgres://me@db/f?passfile="+home+"/a+b%20c", "a+b c", "three")

	service := "[pool]\npassword=from-the-service\npassfile=" + home + "/of-the-service\n"
	if err := os.WriteFile(filepath.Join(home, ".pg_service.conf"), []byte(service), 0o600); err != nil {
		t.Fatal(err)
	}
	expect("postgres://me@db/f?service=pool", "of-the-service", "four")
}

func TestFilesHasTheServiceFileAndTheKey(t *testing.T) {
	home := clearEnvironment(t)
	want := []string{home + "/.pgpass", home + "/.pg_service.conf", home + "/.postgresql/postgresql.key"}
	if got := address.Files("postgres://db/f"); !slices.Equal(got, want) {
		t.Errorf("by default: %q", got)
	}
	t.Setenv("PGSERVICEFILE", "/etc/services.conf")
	want = []string{home + "/.pgpass", "/etc/services.conf", "/etc/factory.key"}
	if got := address.Files("postgres://db/f?sslkey=/etc/factory.key"); !slices.Equal(got, want) {
		t.Errorf("when they are named: %q", got)
	}
}

func TestEndpoints(t *testing.T) {
	clearEnvironment(t)
	for url, want := range map[string][]string{
		"postgres://me@db/f":                          {"db:5432"},
		"postgres://me@a:1,[::1]:2/f?sslmode=require": {"a:1", "[::1]:2"},
		"postgres:///f?host=/run/db&port=6000":        {"/run/db/.s.PGSQL.6000"},

		"postgres://db/f?sslmode=verify-full&sslrootcert=/missing&sslkey=/missing": {"db:5432"},
	} {
		if got := address.Endpoints(url); !slices.Equal(got, want) {
			t.Errorf("%s: %q", url, got)
		}
	}
}

func TestAllEndpointsHasTheOtherWaysIntoALocalServer(t *testing.T) {
	clearEnvironment(t)
	want := []string{"/run/db/.s.PGSQL.6000", "/tmp/.s.PGSQL.6000", "/var/run/postgresql/.s.PGSQL.6000", "localhost:6000"}
	if got := address.AllEndpoints("postgres:///f?host=/run/db&port=6000"); !slices.Equal(got, want) {
		t.Errorf("by a socket: %q", got)
	}
	want = []string{"/tmp/.s.PGSQL.6000", "/var/run/postgresql/.s.PGSQL.6000", "127.0.0.1:6000"}
	if got := address.AllEndpoints("postgres://127.0.0.1:6000/f"); !slices.Equal(got, want) {
		t.Errorf("by the loopback: %q", got)
	}
	if got := address.AllEndpoints("postgres://192.0.2.1/f"); !slices.Equal(got, []string{"192.0.2.1:5432"}) {
		t.Errorf("on another host: %q", got)
	}
}
