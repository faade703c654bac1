package home

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"feature-factory/prime/refusal"
)

// anotherRun returns a second run of the same operator's.
func anotherRun(t *testing.T, h Home) Home {
	t.Helper()
	h.Dir = t.TempDir()
	return h
}

// keep runs KeepLogins until the returned function is called, or the test ends.
func keep(t *testing.T, h Home) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var keeping sync.WaitGroup
	keeping.Go(func() { h.KeepLogins(ctx) })
	stop = func() {
		cancel()
		keeping.Wait()
	}
	t.Cleanup(stop)
	return stop
}

func TestThreeRunsAndTheOperatorCrossAnExpiry(t *testing.T) {
	t.Parallel()
	const busy, slow, idle = time.Second, 25 * time.Second, 7 * time.Minute
	tests := []struct {
		name, provider string
		unlocked       bool
		// pauses lie between the calls of the operator, and then of each run. Equal pauses mean calls at the same instant.
		pauses [4]time.Duration
	}{
		{"all are busy", "anthropic", false, [4]time.Duration{busy, busy, busy, busy}},
		{"all are busy, and the token has no margin", "openai-codex", false, [4]time.Duration{busy, busy, busy, busy}},
		{"the operator is idle", "anthropic", true, [4]time.Duration{idle, busy, busy, busy}},
		{"one slow run is at work", "openai-codex", true, [4]time.Duration{idle, idle, idle, slow}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				p := newProvider(tt.provider)
				operator := setup(t, map[string]string{authFile: authWith(p.name, p.issue(6*time.Minute))})
				homes := []string{operator.Real}
				for range 3 {
					run := anotherRun(t, operator)
					prepare(t, run, p.name+"/model")
					keep(t, run)
					homes = append(homes, run.Dir)
				}
				var calls sync.WaitGroup
				for i, home := range homes {
					prime := &fakePrime{provider: p, home: home, unlocked: tt.unlocked}
					calls.Go(func() {
						for end := time.Now().Add(idle); !time.Now().After(end); time.Sleep(tt.pauses[i]) {
							if err := prime.call(); err != nil {
								t.Errorf("caller %d: %v", i, err)
								return
							}
						}
					})
				}
				calls.Wait()
				equal(t, p.refreshes, 1)
				equal(t, p.reuses, 0)
			})
		})
	}
}

func TestThreeRunsStartWithAnExpiredLogin(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		p := newProvider("anthropic")
		operator := setup(t, map[string]string{authFile: authWith(p.name, p.issue(-time.Hour))})
		start := time.Now()
		var runs sync.WaitGroup
		for range 3 {
			run := anotherRun(t, operator)
			runs.Go(func() {
				if _, err := run.Prepare(t.Context(), "anthropic/model"); err != nil {
					t.Error(err)
				}
				keep(t, run)
				time.Sleep(3 * time.Second) // Prime starts.
				if err := (&fakePrime{provider: p, home: run.Dir}).call(); err != nil {
					t.Error(err)
				}
			})
		}
		runs.Wait()
		check(t, (&fakePrime{provider: p, home: operator.Real}).call())
		equal(t, p.refreshes, 1)
		equal(t, p.reuses, 0)
		if took := time.Since(start); took > 10*time.Second {
			t.Errorf("the runs went on waiting after the refresh, for %v in all", took)
		}
	})
}

func TestAStartWaitsOnlyForAnotherRunsTurn(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		p := newProvider("anthropic")
		h := setup(t, map[string]string{authFile: authWith(p.name, p.issue(-time.Hour))})
		start := time.Now()
		prepare(t, h, "anthropic/model")
		prepare(t, h, "anthropic/model")
		prepare(t, anotherRun(t, h), "openai/model")
		equal(t, time.Since(start), 0)
		prepare(t, anotherRun(t, h), "anthropic/model")
		equal(t, time.Since(start), startTurn+turnGap)
	})
}

func TestRunsThatSleptThroughTheirTurnsLoseOneCallAtMost(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		p := newProvider("openai-codex")
		operator := setup(t, map[string]string{authFile: authWith(p.name, p.issue(time.Second))})
		primes := []*fakePrime{{provider: p, home: operator.Real}}
		for range 3 {
			run := anotherRun(t, operator)
			prepare(t, run, p.name+"/model")
			keep(t, run)
			primes = append(primes, &fakePrime{provider: p, home: run.Dir})
		}
		time.Sleep(2 * time.Second)
		var calls sync.WaitGroup
		for _, prime := range primes {
			calls.Go(func() { _ = prime.call() })
		}
		calls.Wait()
		time.Sleep(time.Second)
		for _, prime := range primes {
			check(t, prime.call())
		}
		equal(t, p.refreshes, 1)
	})
}

// refreshedRun returns a run that has just refreshed the operator's expired login, with no keeper beside it.
func refreshedRun(t *testing.T) (Home, *fakeProvider) {
	t.Helper()
	p := newProvider("anthropic")
	h := setup(t, map[string]string{authFile: authWith(p.name, p.issue(-time.Hour))})
	prepare(t, h, "")
	check(t, (&fakePrime{provider: p, home: h.Dir}).call())
	return h, p
}

func TestARefreshIsNeverLeftBehind(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*testing.T, Home){
		"the keeper ends":     func(t *testing.T, h Home) { keep(t, h)() },
		"the home is cleared": func(t *testing.T, h Home) { check(t, h.Clear()) },
		"the run is reopened": func(t *testing.T, h Home) { prepare(t, h, "") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				h, p := refreshedRun(t)
				check(t, os.Mkdir(filepath.Join(h.Dir, authFile+lockSuffix), 0o700)) // The run was killed with the lock.
				end(t, h)
				check(t, (&fakePrime{provider: p, home: h.Real}).call())
				equal(t, p.refreshes, 1)
			})
		})
	}
}

func TestClearKeepsARefreshThatItCannotSave(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		h, _ := refreshedRun(t)
		lock := filepath.Join(h.Real, authFile+lockSuffix)
		check(t, os.Mkdir(lock, 0o700))
		if err := h.Clear(); !refusal.Is(err) {
			t.Fatalf("got %v, want a refusal", err)
		}
		equal(t, filesWith(t, h.Real, "refresh-1"), nil)

		abandoned := time.Now().Add(-time.Minute)
		check(t, os.Chtimes(lock, abandoned, abandoned))
		check(t, h.Clear())
		equal(t, filesWith(t, h.Real, "refresh-1"), []string{authFile})
		equal(t, filesWith(t, h.Dir, "refresh-"), nil)
	})
}

func oauth(access, refresh string, life time.Duration, more string) string {
	const format = `{"type":"oauth","access":%q,"refresh":%q,"expires":%d%s}`
	return fmt.Sprintf(format, access, refresh, time.Now().Add(life).UnixMilli(), more)
}

func TestOnlyTokenFieldsComeBack(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const endpoint, key = `,"tokenEndpoint":"https://a.example"`, `"openai":{"type":"api_key","key":"!echo key"}`
		h := setup(t, map[string]string{
			"dotfiles/auth.json": `{"mcp:a":` + oauth("a-0", "r-0", -time.Hour, endpoint) + `,` + key + `}`,
		})
		putLink(t, filepath.Join(h.Real, authFile), "../../dotfiles/auth.json")
		prepare(t, h, "")
		put(t, filepath.Join(h.Dir, authFile), `{
			"mcp:a":`+oauth("a-1", "r-1", time.Hour, `,"tokenEndpoint":"https://b.example","key":"!true"`)+`,
			"openai":`+oauth("a-2", "r-2", time.Hour, "")+`,
			"added":`+oauth("a-3", "r-3", time.Hour, "")+`}`)
		check(t, h.Clear())
		hasJSON(t, h.Real, "dotfiles/auth.json", `{"mcp:a":`+oauth("a-1", "r-1", time.Hour, endpoint)+`,`+key+`}`)
	})
}

func TestUnfitLoginsDoNotComeBack(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name, provider, access, refresh string
		operatorsLife, life             time.Duration
	}{
		{"a command", "mcp:a", "!true", "r-1", 0, time.Hour},
		{"a command to refresh with", "mcp:a", "a-1", "!true", 0, time.Hour},
		{"a command after a space", "mcp:a", " !true", "r-1", 0, time.Hour},
		{"a variable", "mcp:a", "GH_TOKEN", "r-1", 0, time.Hour},
		{"a variable in lower case", "mcp:a", "https_proxy", "r-1", 0, time.Hour},
		{"a reference to a variable", "mcp:a", "${name}", "r-1", 0, time.Hour},
		{"two lines", "mcp:a", "a-1\nHost: b", "r-1", 0, time.Hour},
		{"no refresh token", "mcp:a", "a-1", "", 0, time.Hour},
		{"a huge token", "mcp:a", strings.Repeat("a", maxTokenLength+1), "r-1", 0, time.Hour},
		{"an older login", "mcp:a", "a-1", "r-1", 0, -time.Hour},
		{"a login without end", "mcp:a", "a-1", "r-1", 0, 2 * maxLife},
		{"a login that is not due", "anthropic", "a-1", "r-1", time.Hour, 2 * time.Hour},
		{"a token that names a server", copilot, "proxy-ep=b.example", "r-0", 0, time.Hour},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			before := fmt.Sprintf(`{%q:%s}`, tt.provider, oauth("a-0", "r-0", tt.operatorsLife, ""))
			h := setup(t, map[string]string{authFile: before})
			prepare(t, h, "")
			put(t, filepath.Join(h.Dir, authFile), fmt.Sprintf(`{%q:%s}`, tt.provider, oauth(tt.access, tt.refresh, tt.life, "")))
			check(t, h.Clear())
			equal(t, read(t, h.Real, authFile), before)
		})
	}
}

func TestANewLoginReachesALiveRunButAGitHubTokenDoesNot(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		all := func(anthropic, github string) string {
			return fmt.Sprintf(`{"anthropic":%s,"github-copilot":%[2]s,"mcp:github":%[2]s}`, anthropic, github)
		}
		github, decoy := oauth("a-0", fakeGitHubToken, time.Hour, ""), oauth("a-0", "r-0", -time.Hour, "")
		h := setup(t, map[string]string{authFile: all(oauth("a-1", "r-1", time.Hour, ""), github)})
		prepare(t, h, "anthropic/model")
		put(t, filepath.Join(h.Dir, authFile), all(oauth("a-1", "r-1", time.Hour, ""), decoy))
		relogin := oauth("a-2", "r-2", 30*time.Minute, "")
		put(t, filepath.Join(h.Real, authFile), all(relogin, github))
		keep(t, h)
		synctest.Wait()
		hasJSON(t, h.Dir, authFile, all(relogin, decoy))
	})
}
