// Package address reads the URL of a pool's database.
//
// It guarantees that the password comes only from PostgreSQL's password file: the one that the URL's passfile
// parameter names, or else PGPASSFILE, or else ~/.pgpass. So hiding [Files] from a run hides the password.
package address

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgservicefile"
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
	given, _ := parameters(rawURL) // Check has refused what this cannot read.
	return []string{PasswordFile(rawURL), serviceFile(given), locate(rawURL, "sslkey", "PGSSLKEY", ".postgresql/postgresql.key")}
}

// locate returns the file that a parameter names, or else the service that is in use, or else a variable,
// or else the one in the user's home. That is the order in which pgx looks.
func locate(rawURL, parameter, variable, inHome string) string {
	given, _ := parameters(rawURL) // Check has refused what this cannot read.
	return absolute(cmp.Or(given[parameter], serviceSettings(given)[parameter], os.Getenv(variable), home(inHome)))
}

func serviceFile(given map[string]string) string {
	return absolute(cmp.Or(given["servicefile"], os.Getenv("PGSERVICEFILE"), home(".pg_service.conf")))
}

// serviceSettings returns none if no service is named, or if it cannot be read, and then pgx cannot connect.
func serviceSettings(given map[string]string) map[string]string {
	file, err := pgservicefile.ReadServicefile(serviceFile(given))
	if err != nil {
		return nil
	}
	service, err := file.GetService(cmp.Or(given["service"], os.Getenv("PGSERVICE")))
	if err != nil {
		return nil
	}
	return service.Settings
}

func home(name string) string { return filepath.Join(os.Getenv("HOME"), name) }

func absolute(path string) string {
	if resolved, err := filepath.Abs(path); err == nil {
		return resolved
	}
	return path
}
