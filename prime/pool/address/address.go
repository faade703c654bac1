// Package address reads the URL of a pool's database.
//
// It guarantees that the password comes only from PostgreSQL's password file: the one that the URL's passfile
// parameter names, or else PGPASSFILE, or else ~/.pgpass. So hiding [Files] from a run hides the password.
package address

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// ConnString returns what to hand to pgx for a URL that has passed [Check]. Pgx reads the password file
// when it parses this, so parse it again before each connection, or a changed password is not seen.
func ConnString(rawURL string) string {
	// An empty password here overrides PGPASSWORD and a service file, and pgx then turns to the password file.
	return withParameter(rawURL, "password=")
}

func withParameter(rawURL, parameter string) string {
	switch {
	case strings.HasSuffix(rawURL, "?"), strings.HasSuffix(rawURL, "&"):
		return rawURL + parameter
	case strings.Contains(rawURL, "?"):
		return rawURL + "&" + parameter
	}
	return rawURL + "?" + parameter
}

// Parse returns the settings of a connection, with the password that the password file has now.
func Parse(rawURL string) (*pgconn.Config, error) { return pgconn.ParseConfig(ConnString(rawURL)) }

// PasswordFile returns the absolute path of the file from which the password comes. It need not exist.
func PasswordFile(rawURL string) string { return locate(rawURL, "passfile", "PGPASSFILE", ".pgpass") }

// Files returns the absolute paths of the files with which someone could log in as this machine: the password file,
// the service file and the client's key. They need not exist.
func Files(rawURL string) []string {
	return []string{
		PasswordFile(rawURL),
		locate(rawURL, "servicefile", "PGSERVICEFILE", ".pg_service.conf"),
		locate(rawURL, "sslkey", "PGSSLKEY", ".postgresql/postgresql.key"),
	}
}

// locate returns the file that a parameter names, or else a variable, or else the one in the user's home.
func locate(rawURL, parameter, variable, inHome string) string {
	given, _ := parameters(rawURL) // Check has refused what this cannot read.
	path := cmp.Or(given[parameter], os.Getenv(variable), filepath.Join(os.Getenv("HOME"), inHome))
	absolute, err := filepath.Abs(path)
	if err != nil {
		return path
	}
	return absolute
}

// Endpoints returns where the server listens: a host and port, or the path of a Unix socket, for each host of the URL.
func Endpoints(rawURL string) []string {
	// A certificate that cannot be read must not hide where the server is.
	config, err := Parse(withParameter(rawURL, "sslmode=disable&sslrootcert=&sslcertmode=disable&sslnegotiation=postgres"))
	if err != nil {
		return nil
	}
	_, first := pgconn.NetworkAddress(config.Host, config.Port)
	endpoints := []string{first}
	for _, fallback := range config.Fallbacks {
		_, next := pgconn.NetworkAddress(fallback.Host, fallback.Port)
		endpoints = append(endpoints, next)
	}
	return slices.Compact(endpoints)
}
