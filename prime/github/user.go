package github

import (
	"context"
	"net/http"
	"strings"

	gh "github.com/google/go-github/v93/github"
)

const botSuffix = "[bot]"

// A User is a person's account, or an App's.
type User struct {
	Login string // It is empty for an account that has been deleted.
	Bot   bool
}

func userOf(w *gh.User) User {
	if w.GetLogin() == "ghost" { // GitHub shows this account in place of any deleted one.
		return User{}
	}
	return User{Login: w.GetLogin(), Bot: w.GetType() == "Bot" || strings.HasSuffix(w.GetLogin(), botSuffix)}
}

// Login returns the login of the token's own account, which it remembers. An App's token has none.
func (c Client) Login(ctx context.Context) (string, error) {
	if err := c.account.naming.acquire(ctx); err != nil {
		return "", err
	}
	defer c.account.naming.release()
	if login := c.account.login.Load(); login != nil {
		return *login, nil
	}
	return c.askLogin(ctx)
}

func (c Client) askLogin(ctx context.Context) (string, error) {
	login, err := conditional(ctx, c, request{route: "/user", atRoot: true}, (*gh.User).GetLogin)
	// A user's token can be forbidden too, as from an address that is not allowed, and that may end.
	isApp := hasStatus(err, http.StatusForbidden) && strings.Contains(err.Error(), "integration")
	if err != nil && !isApp {
		return "", err
	}
	c.account.login.Store(&login)
	return login, nil
}
