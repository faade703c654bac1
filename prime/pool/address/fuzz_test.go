package address_test

import (
	"net/url"
	"testing"

	"feature-factory/prime/pool/address"
)

// FuzzCheck compares Check with the standard library's reading of a URL. Pgx would open the files that an input names.
func FuzzCheck(f *testing.F) {
	f.Add("postgres://factory@db.internal/factory?sslmode=require")
	f.Add("postgres://factory:secret@db.internal/factory")
	f.Add("postgresql://a,b:5433/factory?pass%77ord=secret&")
	f.Fuzz(func(t *testing.T, raw string) {
		parsed, err := url.Parse(raw)
		if address.Check(raw) != nil || err != nil {
			return
		}
		password, _ := parsed.User.Password()
		if password != "" || parsed.Query().Get("password") != "" || parsed.Query().Get("sslpassword") != "" {
			t.Errorf("%q has passed with a password in it", raw)
		}
	})
}
