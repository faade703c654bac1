package home

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"

	"feature-factory/prime/util/sleep"
)

const (
	keepInterval = 200 * time.Millisecond
	// lastSyncWait bounds the wait for the operator's lock after the run has ended. [Home.Clear] waits longer.
	lastSyncWait = time.Second
)

// KeepLogins keeps the run's logins and the operator's in step until ctx is done, and then takes back the run's a last
// time. It must run for as long as the run does. What fails is tried again, and at the last by [Home.Clear].
func (h Home) KeepLogins(ctx context.Context) {
	private, err := openPrivate(h.Dir)
	if err != nil {
		<-ctx.Done() // A home that was not prepared has no logins.
		return
	}
	defer private.close()
	k := newKeeper(h)
	for ctx.Err() == nil {
		_ = k.takeBack(ctx, private)
		_ = k.handOut(ctx, private)
		_ = sleep.For(ctx, keepInterval)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastSyncWait)
	defer cancel()
	_ = k.takeBack(ctx, private)
}

// A keeper moves tokens between the operator's logins and one run's. It never holds both locks at once.
type keeper struct {
	home  Home
	turns map[string]turn // turns has the run's latest turn for each provider.
}

func newKeeper(h Home) keeper { return keeper{home: h, turns: map[string]turn{}} }

// kept returns those of the operator's logins that are kept in step. A GitHub token is not, or a run could ask for it
// by making an entry. Nor need github-copilot's be: a refresh does not spend it. Its access token also names the
// server that Prime calls, which a run must not choose for the operator.
func (k keeper) kept(auth object) []login {
	var logins []login
	for provider, entry := range auth {
		l, found := loginOf(auth, provider)
		if found && provider != copilot && !k.home.holdsGitHubToken(entry) {
			logins = append(logins, l)
		}
	}
	return logins
}

// runsAuth returns the run's logins, or none if they cannot be read.
func runsAuth(private privateHome) object {
	data, err := private.readLogins()
	if err != nil {
		return nil
	}
	auth, _ := decode(data) // It is nil if Prime is halfway through writing it.
	return auth
}

// refreshed returns the run's logins that are to replace the operator's.
func (k keeper) refreshed(runs, operators object) []login {
	var logins []login
	for _, old := range k.kept(operators) {
		l, found := loginOf(runs, old.provider)
		if found && l.replaces(old, time.Now()) && k.home.getenv(l.access) == "" {
			logins = append(logins, l)
		}
	}
	return logins
}

// takeBack gives the operator the logins that the run has refreshed.
func (k keeper) takeBack(ctx context.Context, private privateHome) error {
	runs := runsAuth(private)
	if len(runs) == 0 {
		return nil
	}
	operators, err := k.home.readAuth(ctx)
	if err != nil || len(k.refreshed(runs, operators)) == 0 {
		return err
	}
	return k.home.locked(ctx, func() error {
		path, err := filepath.EvalSymlinks(k.home.original(authFile)) // The operator's link must stay a link.
		if err != nil {
			return err
		}
		operators, err := readObject(path)
		logins := k.refreshed(runs, operators)
		if err != nil || len(logins) == 0 {
			return err
		}
		for _, l := range logins {
			l.putIn(operators)
		}
		data, err := encode(operators)
		if err != nil {
			return err
		}
		return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
	})
}

// handOut gives the run the operator's tokens, with the expiry that it is to see now.
func (k keeper) handOut(ctx context.Context, private privateHome) error {
	operators, err := k.home.readAuth(ctx)
	if err != nil {
		return err
	}
	for _, l := range k.kept(operators) {
		if l.wantsTurn(time.Now()) && !time.Now().Before(k.turns[l.provider].Until) {
			if k.turns[l.provider], err = k.home.book(ctx, l.provider, liveTurn); err != nil {
				return err
			}
		}
	}
	if !k.update(runsAuth(private), operators) {
		return nil
	}
	return tryLocked(private.root, authFile, func() error {
		runs := runsAuth(private)
		if !k.update(runs, operators) {
			return nil
		}
		data, err := json.Marshal(runs) // Indenting could make a huge file of a deeply nested one.
		if err != nil {
			return err
		}
		return private.write(authFile, data)
	})
}

// update brings the run's logins up to date, and reports whether it changed any. It spares one that is still to be taken back.
func (k keeper) update(runs, operators object) (changed bool) {
	now := time.Now()
	refreshed := k.refreshed(runs, operators)
	for _, l := range k.kept(operators) {
		current, found := loginOf(runs, l.provider)
		wanted := l.shown(now, l.wantsTurn(now) && k.turns[l.provider].covers(now))
		if found && current != wanted && !slices.Contains(refreshed, current) {
			wanted.putIn(runs)
			changed = true
		}
	}
	return changed
}

// awaitStart waits until the run may start with its provider's login, and then brings the copy of the logins up to date.
// Once a token has stopped working, a run cannot be told to go on using it, so it can only wait here.
func (k keeper) awaitStart(ctx context.Context, runs object, provider string) error {
	operators, err := k.home.readAuth(ctx)
	if err != nil {
		return err
	}
	var start turn
	if k.hasEnded(operators, provider) {
		if start, err = k.home.book(ctx, provider, startTurn); err != nil {
			return err
		}
	}
	for time.Now().Before(start.From) && k.hasEnded(operators, provider) {
		if err := sleep.For(ctx, keepInterval); err != nil {
			return err
		}
		if operators, err = k.home.readAuth(ctx); err != nil {
			return err
		}
	}
	k.update(runs, operators)
	return nil
}

func (k keeper) hasEnded(operators object, provider string) bool {
	return slices.ContainsFunc(k.kept(operators), func(l login) bool {
		return l.provider == provider && l.takesTurns() && !time.Now().Before(l.end())
	})
}
