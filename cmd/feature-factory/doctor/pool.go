package doctor

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"

	"feature-factory/prime/pool/address"
	"feature-factory/prime/queue"
	"feature-factory/prime/refusal"
	"feature-factory/prime/util/shell"
)

const poolTitle = "Pool"

// These are the codes with which PostgreSQL turns a connection down.
const (
	wrongPassword   = "28P01"
	notAuthorized   = "28000"
	missingDatabase = "3D000"
)

// checkMembership reports what only the running service knows of its place in the pool.
func (c *checker) checkMembership() []Finding {
	t := topic{"pool.service", poolTitle}
	cause, remedy, _ := strings.Cut(c.service.Load.PoolDown, ". ")
	switch {
	case cause == "":
		return nil
	case cause == queue.FrontSilent:
		return t.fail(refusal.New("the front does not answer, so no ask is taken").
			Then("Start the service on the machine that has `front: true`. This machine's runs work on meanwhile."))
	case remedy == "" || strings.Contains(remedy, "feature-factory doctor"):
		remedy = "The check of the database says why, or else the service's log. Its runs work on, and it joins again by itself."
	}
	return t.fail(refusal.New("the service is cut off from its pool: %s", cause).Then("%s", remedy))
}

// checkDatabase says whether the pool's database lets this machine in. It reads and writes nothing there.
func (c *checker) checkDatabase(ctx context.Context) []Finding {
	url := c.Config.Pool.URL
	if url == "" {
		return nil
	}
	return slices.Concat(tryDatabase(ctx, url), checkPasswordFile(address.PasswordFile(url)))
}

func tryDatabase(ctx context.Context, url string) []Finding {
	t := topic{"pool", poolTitle}
	config, err := address.Parse(url)
	if err != nil {
		return t.fail(refusal.New("its url cannot be used: %s", withoutURL(err)).Then("Correct pool.url in config.yaml."))
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return t.fail(explainConnection(err, config, url))
	}
	defer conn.Close(ctx)
	version, _, _ := strings.Cut(conn.ParameterStatus("server_version"), " ")
	server := conn.Conn().RemoteAddr().String()
	_, isEncrypted := conn.Conn().(*tls.Conn)
	return append(t.ok("PostgreSQL %s at %s lets %s in", version, server, config.User), checkTLS(server, isEncrypted)...)
}

// withoutURL drops the start of pgx's error, which quotes the URL with a password that the operator never wrote.
func withoutURL(err error) string {
	text := err.Error()
	if _, cause, found := strings.Cut(text, "`: "); found {
		return cause
	}
	return text
}

func checkTLS(server string, isEncrypted bool) []Finding {
	if isEncrypted || address.MayBeLocal(server) {
		return nil
	}
	return topic{"pool.tls", poolTitle}.warn(
		refusal.New("the connection to %s has no TLS, so others on the network can read requests and diffs, and alter them", server).
			Then("Set `ssl = on` for the server, and add sslmode=verify-full to pool.url. A private network that encrypts will do too."))
}

// explainConnection returns the cause of a failure to connect, with its remedy.
func explainConnection(err error, config *pgconn.Config, url string) error {
	where := strings.Join(address.Endpoints(url), " or ")
	answer, isAnswer := errors.AsType[*pgconn.PgError](err)
	switch {
	case isAnswer && answer.Code == missingDatabase:
		return refusal.New("PostgreSQL at %s says: %s", where, answer.Message).
			Then("Create it on the server: `createdb --owner %s %s`.", config.User, cmp.Or(config.Database, config.User))
	case isAnswer && answer.Code == wrongPassword:
		return explainPassword(config, address.PasswordFile(url))
	case isAnswer && answer.Code == notAuthorized:
		return refusal.New("PostgreSQL at %s says: %s", where, answer.Message).
			Then("Make sure that the server has that role, and a line in pg_hba.conf for this machine. Then reload it.")
	case isAnswer:
		return refusal.New("PostgreSQL at %s says: %s", where, answer.Message).Then("See the server's log.")
	case errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, syscall.ENOENT):
		return refusal.New("no PostgreSQL listens at %s", where).
			Then("Start it, or correct pool.url. For other machines to connect, its listen_addresses must have that address.")
	case errors.Is(err, context.DeadlineExceeded):
		return refusal.New("nothing answers at %s", where).Then("Make sure that the host is up, and that no firewall is in the way.")
	}
	return refusal.New("the database cannot be reached: %s", withoutURL(err)).Then("Remove that cause, or correct pool.url.")
}

func explainPassword(config *pgconn.Config, file string) error {
	if config.Password != "" {
		return refusal.New("PostgreSQL refuses the password that %s has for %s", file, config.User).
			Then("Correct it there. If it is right, make sure that the server has that role.")
	}
	host := config.Host
	if filepath.IsAbs(host) { // The password file knows every socket by this name.
		host = "localhost"
	}
	line := fmt.Sprintf("%s:%d:%s:%s:PASSWORD", strings.ReplaceAll(host, ":", `\:`), config.Port,
		cmp.Or(config.Database, "*"), config.User)
	cause := file + " has none for this server, database and user"
	if _, err := os.ReadFile(file); err != nil {
		cause = fmt.Sprintf("%s cannot be read: %v", file, errors.Unwrap(err))
	}
	return refusal.New("PostgreSQL asks for a password, and %s", cause).
		Then("Put the line `%s` in that file, and run `chmod 600 %s`. PGPASSWORD is not used.", line, shell.Quote(file))
}

// checkPasswordFile makes the check that PostgreSQL's own programs make, and pgx does not.
func checkPasswordFile(path string) []Finding {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Mode().Perm()&0o077 == 0 {
		return nil
	}
	return topic{"pool.password", poolTitle}.fail(
		refusal.New("%s is open to other users, who could command every machine with it", path).
			Then("chmod 600 %s", shell.Quote(path)))
}
