package home

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"
)

const (
	tokenLife   = time.Hour
	refreshTime = 700 * time.Millisecond
)

// A fakeProvider's refresh tokens work once.
type fakeProvider struct {
	name   string
	margin time.Duration // margin is how early Prime records this provider's expiry.

	mu        sync.Mutex
	ends      map[string]time.Time // ends says when each access token stops working.
	refresh   string
	refreshes int
	reuses    int
}

type oauthEntry struct {
	Type    string `json:"type"`
	Access  string `json:"access"`
	Refresh string `json:"refresh"`
	Expires int64  `json:"expires"`
}

func (e oauthEntry) expired() bool { return time.Now().UnixMilli() >= e.Expires }

func newProvider(name string) *fakeProvider {
	p := &fakeProvider{name: name, ends: map[string]time.Time{}}
	if name == "anthropic" {
		p.margin = 5 * time.Minute
	}
	return p
}

func (p *fakeProvider) issue(life time.Duration) oauthEntry {
	access := fmt.Sprint("access-", len(p.ends))
	p.refresh = fmt.Sprint("refresh-", len(p.ends))
	p.ends[access] = time.Now().Add(life)
	return oauthEntry{Type: "oauth", Access: access, Refresh: p.refresh, Expires: p.ends[access].Add(-p.margin).UnixMilli()}
}

func (p *fakeProvider) exchange(refresh string) (oauthEntry, error) {
	defer time.Sleep(refreshTime)
	p.mu.Lock()
	defer p.mu.Unlock()
	if refresh != p.refresh {
		p.reuses++
		return oauthEntry{}, errors.New("the refresh token is spent")
	}
	p.refreshes++
	return p.issue(tokenLife), nil
}

func (p *fakeProvider) serve(access string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !time.Now().Before(p.ends[access]) {
		return fmt.Errorf("%s has expired", access)
	}
	return nil
}

// A fakePrime uses a login as Prime does. It trusts what it remembers until that expires. Then it reads the file again
// under the lock, and refreshes if that has expired too. After a failed refresh it looks once more.
type fakePrime struct {
	provider *fakeProvider
	home     string
	// unlocked has it refresh outside the lock, as Prime 0.10 does.
	unlocked   bool
	remembered oauthEntry
}

func (c *fakePrime) call() error {
	if c.remembered.expired() {
		if err := c.renew(); err != nil {
			return err
		}
	}
	return c.provider.serve(c.remembered.Access)
}

func (c *fakePrime) renew() error {
	c.lock()
	defer c.unlock()
	if err := c.load(); err != nil || !c.remembered.expired() {
		return err
	}
	if c.unlocked {
		c.unlock()
	}
	fresh, err := c.provider.exchange(c.remembered.Refresh)
	if c.unlocked {
		c.lock()
	}
	if err != nil {
		if c.load() == nil && !c.remembered.expired() {
			return nil
		}
		return err
	}
	c.remembered = fresh
	return os.WriteFile(c.path(), []byte(authWith(c.provider.name, fresh)), 0o600)
}

func (c *fakePrime) load() error {
	data, err := os.ReadFile(c.path())
	var auth map[string]oauthEntry
	err = errors.Join(err, json.Unmarshal(data, &auth))
	c.remembered = auth[c.provider.name]
	return err
}

func (c *fakePrime) path() string { return filepath.Join(c.home, ".prime/agent/auth.json") }

func (c *fakePrime) lock() {
	for errors.Is(os.Mkdir(c.path()+".lock", 0o700), os.ErrExist) {
		time.Sleep(100 * time.Millisecond)
	}
}

func (c *fakePrime) unlock() { os.Remove(c.path() + ".lock") }

func authWith(provider string, entry oauthEntry) string {
	data, _ := json.Marshal(map[string]oauthEntry{provider: entry})
	return string(data)
}
