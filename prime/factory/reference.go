package factory

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	"feature-factory/prime/redact"
	"feature-factory/prime/util/lazy"
)

// A Reference names a ticket that the repository's resolver can fetch.
type Reference struct {
	Text  string // as written, less any credentials: 42, #42, GH-42, owner/name#42, SHOP-42 or a link
	Plain string // Text as a resolver and the feature skill's id rules understand it; see [Checkout.Locate]
	ID    string // the id that the feature skill should give it, equal for all spellings of one ticket
	Host  string // a link's host, in lower case and without a port; empty for any other spelling
	Repo  string // "owner/name" in lower case; empty if Text names no repository
}

const (
	numberPattern = `([1-9][0-9]{0,11})`
	keyPattern    = `([A-Za-z][A-Za-z0-9]{0,31}-[1-9][0-9]{0,11})`
	repoPattern   = `(\w[\w.-]*(?:/[\w.-]+)+)`
)

const (
	// A ticket is the same whoever opens it, so even a user that looks harmless is dropped.
	urlUser  lazy.Regexp = `^(\w+://)[^/?#]*@`
	bareLink lazy.Regexp = `^(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}/`

	issueNumber lazy.Regexp = `^(?:#|([Gg][Hh]-))?` + numberPattern + `$`
	issueOfRepo lazy.Regexp = `^` + repoPattern + `#` + numberPattern + `$`
	ticketKey   lazy.Regexp = `^` + keyPattern + `$`

	// GitHub, GitLab, Gitea and Bitbucket keep issues under a repository.
	repoIssuePath lazy.Regexp = `(?i)^/(.+?)(?:/-)?/(?:issues|work_items)/` + numberPattern + `(?:/[^/]*)?$`
	// Jira, Linear, YouTrack and Plane name a ticket by its key, and may add its title.
	keyPath lazy.Regexp = `(?i)^(.*/(?:browse|issues?|tickets?)/` + keyPattern + `)(?:/.*)?$`
	// Redmine, Azure Boards and Shortcut number their tickets apart from any repository.
	numberPath lazy.Regexp = `(?i)^(?:/issues|/.+/_workitems/edit|/[^/]+/story)/` + numberPattern + `(?:/[^/]*)?$`
)

// ParseReference reports whether word, whole, is a reference.
func ParseReference(word string) (Reference, bool) {
	word = urlUser.Compiled().ReplaceAllString(redact.URLs(word), "$1")
	ref := Reference{Text: word, Plain: word}
	if m := issueNumber.Groups(word); m != nil {
		ref.ID = m[2]
		if m[1] != "" { // The feature skill would take GH-42 for a key.
			ref.Plain = "#" + ref.ID
		}
		return ref, true
	}
	if ticketKey.Matches(word) {
		ref.ID = strings.ToLower(word)
		return ref, true
	}
	if bareLink.Matches(word) {
		return parseLink(word, "https://"+word)
	}
	if m := issueOfRepo.Groups(word); m != nil {
		ref.ID = m[2]
		ref.Repo = strings.ToLower(m[1])
		return ref, true
	}
	return parseLink(word, word)
}

// A Ticket is a reference as one checkout sees it.
type Ticket struct {
	Request string // what the skill is given
	Source  string // the tracker or repository that numbers it, unless that is origin; with the id, it identifies the ticket
	Foreign bool   // it is an issue of a repository that is neither origin nor upstream
}

// Locate works out whose ticket a reference names. No resolver need know
// owner/name#42: it becomes a number if the issue is origin's, and else a link.
func (c Checkout) Locate(ctx context.Context, ref Reference) Ticket {
	t := Ticket{Request: cmp.Or(ref.Plain, ref.Text)}
	short := ref.Host == "" // It was written as owner/name#42, and not as a link.
	home := c.Upstream      // A short reference becomes a link to this remote's site.
	switch {
	case ref.Repo == "":
		if !ticketKey.Matches(ref.ID) { // Every tracker has a ticket 42, so a number needs its host.
			t.Source = ref.Host
		}
		return t
	case c.Origin.Has(ctx, ref):
		if short {
			t.Request = "#" + ref.ID
		}
		return t
	case c.Upstream.Has(ctx, ref):
	case c.Origin.Repo == "" && !short: // Origin is a folder, which may mirror any repository.
		return t
	default:
		t.Foreign = true
		home = c.Origin
	}
	t.Source = ref.Repo
	if ref.Repo == c.Origin.Repo { // It has origin's name, but is on another host.
		t.Source = ref.Host + "/" + ref.Repo
	}
	if short {
		t.Request = "https://" + home.Site(ctx) + "/" + ref.Repo + "/issues/" + ref.ID
	}
	return t
}

// parseLink reads the address of a ticket's page, or of a board that shows one ticket.
func parseLink(text, link string) (Reference, bool) {
	u, err := url.Parse(link)
	if err != nil || !isWeb(u) || u.Host == "" || len(strings.Fields(link)) > 1 {
		return Reference{}, false
	}
	ref := Reference{Text: text, Plain: link, Host: hostName(u.Hostname())}
	if m := keyPath.Groups(u.Path); m != nil {
		// The feature skill refuses a request with two keys, and a title or a site's name can look like one.
		ref.ID = strings.ToLower(m[2])
		ref.Plain = (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: m[1]}).String()
		if len(ticketKeys(ref.Plain)) > 1 {
			ref.Plain = m[2]
		}
	} else if m := repoIssuePath.Groups(u.Path); m != nil {
		ref.ID = m[2]
		ref.Repo = strings.ToLower(m[1])
	} else if m := numberPath.Groups(u.Path); m != nil {
		ref.ID = m[1]
	} else if key := selectedKey(u.Query()); key != "" {
		ref.ID = strings.ToLower(key)
		ref.Plain = key
	} else {
		return Reference{}, false
	}
	return ref, true
}

// selectedKey returns the ticket that is open on a Jira or YouTrack board, or "".
func selectedKey(query url.Values) string {
	for _, name := range []string{"selectedIssue", "issueKey", "issue", "preview"} {
		if key := query.Get(name); ticketKey.Matches(key) {
			return key
		}
	}
	return ""
}

func isWeb(u *url.URL) bool { return u.Scheme == "http" || u.Scheme == "https" }

// hostName returns the one spelling of a host under which it is compared.
func hostName(host string) string {
	return strings.TrimPrefix(strings.ToLower(host), "www.")
}
