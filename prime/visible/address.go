package visible

import (
	"net/url"
	"slices"
	"strings"

	"github.com/google/uuid"
)

const (
	ellipsis     = "…"
	maxHosts     = 5
	maxHostBytes = 30
	maxHostWords = 3
	maxPathWords = 10
	maxDigits    = 12
)

// pathWords are common in addresses, and cannot be put together into an instruction.
const pathWords = " api assets blob commit discussioncomment discussions doc docs en files gif html index issuecomment issues " +
	"jpeg jpg main master md pdf png pull readme releases src svg tree wiki "

// An addressBook decides how much is kept of the addresses behind one body's links and images. The page shows none of them.
//
// A segment of a path is kept if each of its words is a number, a common one, or in the link's own text.
// A host is the one thing kept that the reader did not see, so it must be short, and a body may name only a few.
type addressBook struct {
	hosts []string
}

// shorten returns what may be kept of an address behind some text, with an ellipsis for each part left out, or else "".
func (b *addressBook) shorten(address, text string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return ""
	}
	host := strings.ToLower(parsed.Host)
	if !b.admit(host) {
		return ""
	}
	origin := parsed.Scheme + "://" + host
	id, isUpload := strings.CutPrefix(address, "https://github.com/user-attachments/assets/")
	if isUpload && uuid.Validate(id) == nil {
		return address
	}
	path := shortenPath(parsed.EscapedPath(), text)
	if (parsed.RawQuery != "" || parsed.Fragment != "") && !strings.HasSuffix(path, ellipsis) {
		path += ellipsis
	}
	return origin + path
}

func (b *addressBook) admit(host string) bool {
	if host == "github.com" || slices.Contains(b.hosts, host) {
		return true
	}
	isPlain := host != "" && strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789.-:") == ""
	isShort := len(host) <= maxHostBytes && len(words(strings.TrimPrefix(host, "www."))) <= maxHostWords
	if !isPlain || !isShort || len(b.hosts) == maxHosts {
		return false
	}
	b.hosts = append(b.hosts, host)
	return true
}

func shortenPath(path, text string) string {
	shown := words(text)
	isUnseen := func(word string) bool {
		isNumber := len(word) <= maxDigits && strings.Trim(word, "0123456789") == ""
		return !isNumber && !strings.Contains(pathWords, " "+word+" ") && !slices.Contains(shown, word)
	}
	var kept []string
	count := 0
	for segment := range strings.SplitSeq(path, "/") {
		parts := words(segment)
		count += max(1, len(parts))
		// Punctuation could spell a message too, so a segment may have one mark for each word.
		marks := len(segment) - len(strings.Join(parts, ""))
		if count > maxPathWords || marks > len(parts) || strings.Contains(segment, "%") || slices.ContainsFunc(parts, isUnseen) {
			segment = ellipsis
		}
		if segment != ellipsis || len(kept) == 0 || kept[len(kept)-1] != ellipsis {
			kept = append(kept, segment)
		}
		if count > maxPathWords {
			break
		}
	}
	return strings.Join(kept, "/")
}

// words returns the runs of ASCII letters and digits in a text, in lower case.
func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r > 'z' || !isWordByte(byte(r)) })
}

// isOwnAddress reports whether a link's text is its address, as it is when an address is written out.
func isOwnAddress(address, text string) bool {
	plain := func(s string) string {
		if unescaped, err := url.PathUnescape(s); err == nil {
			return printable(unescaped)
		}
		return s
	}
	address, text = plain(address), plain(text)
	return address == text || address == "http://"+text || address == "mailto:"+text
}

// abbreviate cuts the written-out address of an issue or a commit, which GitHub shows as #12 or 1a2b3c4 whatever follows.
// It returns any other address as it is.
func abbreviate(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || strings.TrimPrefix(strings.ToLower(parsed.Host), "www.") != "github.com" {
		return address
	}
	parts := strings.SplitN(parsed.EscapedPath(), "/", 6) // "", owner, repository, kind, id, and the rest
	if len(parts) < 5 || !slices.Contains([]string{"issues", "pull", "discussions", "commit"}, parts[3]) {
		return address
	}
	id := strings.TrimSuffix(parts[4], strings.TrimLeft(parts[4], "0123456789abcdef"))
	parts[4] = id[:min(len(id), 40)]
	short := parsed.Scheme + "://" + parsed.Host + strings.Join(parts[:5], "/")
	if rest, ok := strings.CutPrefix(address, short); ok && shortenPath(rest, "") == rest {
		return address
	}
	return short + ellipsis
}
