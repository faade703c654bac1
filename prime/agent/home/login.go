package home

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"feature-factory/prime/util/lazy"
)

const (
	// duePeriod is the last part of an access token's life, in which its login is to be refreshed.
	duePeriod = 4*time.Minute + 30*time.Second
	// operatorsTurn is the first part of that period. The operator's Prime takes no turns, but refreshes as soon as it
	// sees the login expire, so the runs hold back at first.
	operatorsTurn = time.Minute
	// moment is how far ahead a copy expires while it waits for its turn, so that Prime reads it again that often.
	moment = 3 * time.Second
	// maxLife is longer than any access token lasts.
	maxLife        = 400 * 24 * time.Hour
	maxTokenLength = 16 << 10
)

const (
	// plainToken is printable, has no space, and does not begin as a command or a reference to a variable does.
	plainToken lazy.Regexp = `^[\w.~+/=-][!-~]*$`
	// variableName is what Prime's kernel would look up in the operator's environment, and send in a token's place.
	variableName lazy.Regexp = `^([A-Z]+|[A-Z0-9]*_[A-Z0-9_]*|(?i:\w+_(proxy|token|key|secret|password)))$`
)

// A login has the fields of an OAuth entry in auth.json that a refresh replaces.
type login struct {
	provider        string
	access, refresh string
	expires         int64 // expires is in milliseconds since 1970.
}

// loginOf returns a provider's OAuth login, and whether there is one.
func loginOf(auth object, provider string) (login, bool) {
	entry := child(auth, provider)
	number, _ := entry["expires"].(json.Number)
	expires, err := number.Float64()
	l := login{provider: provider, access: text(entry, "access"), refresh: text(entry, "refresh"), expires: int64(expires)}
	return l, err == nil && text(entry, "type") == "oauth"
}

// putIn replaces the token fields of the provider's entry, which must exist.
func (l login) putIn(auth object) {
	entry := child(auth, l.provider)
	entry["access"] = l.access
	entry["expires"] = json.Number(strconv.FormatInt(l.expires, 10))
	if l.refresh != "" || entry["refresh"] != nil {
		entry["refresh"] = l.refresh
	}
}

// end is when the access token stops working. Prime records Anthropic's expiry five minutes early. Using that margin
// means that no run refreshes while the operator's Prime still trusts the old access token, which a refresh may revoke.
func (l login) end() time.Time {
	if l.provider == "anthropic" {
		return time.UnixMilli(l.expires).Add(duePeriod)
	}
	return time.UnixMilli(l.expires)
}

func (l login) dueAt() time.Time { return l.end().Add(-duePeriod) }

// takesTurns is false for an MCP server's login, which Prime's kernel rejects if it expires in a moment.
func (l login) takesTurns() bool { return l.refresh != "" && !strings.HasPrefix(l.provider, "mcp:") }

// wantsTurn reports whether it is the time in which runs take turns.
func (l login) wantsTurn(now time.Time) bool {
	return l.takesTurns() && !now.Before(l.dueAt().Add(operatorsTurn)) && now.Before(l.end())
}

// shown returns the operator's login as a run's copy is to have it.
func (l login) shown(now time.Time, hasTurn bool) login {
	if !l.takesTurns() {
		return l
	}
	due, end := l.dueAt().UnixMilli(), l.end().UnixMilli()
	l.expires = due
	if !hasTurn && now.UnixMilli() < end {
		// The expiry starts to move a moment before the login is due, so that the copy never looks expired in between.
		soon := now.Truncate(time.Second).Add(moment).UnixMilli()
		l.expires = min(max(due, soon), end)
	}
	return l
}

// replaces reports whether a run's login is a refresh of the operator's. No copy is shown with an expiry after the
// operator's end, so a later one is Prime's own work.
func (l login) replaces(operators login, now time.Time) bool {
	expires := time.UnixMilli(l.expires)
	return !now.Before(operators.dueAt()) &&
		l.access != operators.access &&
		expires.After(operators.end()) && expires.Before(now.Add(maxLife)) &&
		isToken(l.access) && (l.refresh == operators.refresh || isToken(l.refresh))
}

func isToken(value string) bool {
	return len(value) <= maxTokenLength && plainToken.Matches(value) && !variableName.Matches(value)
}
