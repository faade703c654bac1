package factory

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"feature-factory/prime/redact"
	"feature-factory/prime/util/clip"
)

const maxTitle = 80

// keyLike reports whether text has anything that the driver could take for a ticket
// key, or a little more: a letter, perhaps digits, a hyphen and a digit other than 0.
// It is written out because a regular expression takes 2.5 ms over a request of 60 kB,
// which is 70 times as long, and would add 40% to the cost of queueing such a request.
func keyLike(text string) bool {
	for {
		before, after, _ := strings.Cut(text, "-")
		if after == "" {
			return false
		}
		last, _ := utf8.DecodeLastRuneInString(strings.TrimRight(before, "0123456789"))
		followsLetter := last <= unicode.MaxASCII && unicode.IsLetter(last)
		if followsLetter && '1' <= after[0] && after[0] <= '9' {
			return true
		}
		text = after
	}
}

// filler has the words that are too common to tell one idea's key from another's.
var filler = strings.Fields(`a add allow an and as build can could create for hello hi implement in is it let make
	of on our please should so support task that the to we when with would you`)

// An Idea is a feature described in words, made safe to hand to the skill.
//
// The feature skill takes a request's only ticket key as its id, refuses a request
// with two, and cannot name a long one with none. So an idea travels behind a
// key of its own, and in a file if it holds anything else that looks like one.
type Idea struct {
	ID      string // the key, and so the feature skill's id for the run
	Request string // what follows the options on the skill's command line
	File    string // if set, Content must be written there before the launch
	Content string
}

// NewIdea prepares text and the paths of its attachments. A file, if one is
// needed, is placed in dir. Another salt gives the same text another id.
func NewIdea(text string, attachments []string, dir, salt string) Idea {
	content := text
	if len(attachments) > 0 {
		content += "\n\nAttached files:\n" + strings.Join(attachments, "\n")
	}
	sum := sha256.Sum256([]byte(salt + content))
	title := Title(text)
	id := fmt.Sprintf("%s-%d", stem(title), 10000+binary.BigEndian.Uint32(sum[:])%90000)
	if len(attachments) == 0 && !keyLike(text) {
		return Idea{ID: id, Request: id + " " + text + aboutKey(id)}
	}

	name := fmt.Sprintf("%s_%x.md", id, sum[4:10])
	return Idea{
		ID:      id,
		Request: id + " " + strings.ReplaceAll(title, "-", " ") + aboutKey(id) + pointTo(dir, name),
		File:    filepath.Join(dir, name),
		Content: content,
	}
}

// aboutKey follows an idea's words. Without it the driver records the key as a ticket's,
// and the feature skill then opens the pull request's title with it. The sentence holds no
// other key, so the id stays the same; and it is stored with the request, so a run is
// resumed with the words that started it.
func aboutKey(id string) string {
	return "\n\nUse " + id + " as the run id, but it is a generated key that names no ticket: " +
		"pass no `--issue`, and keep it out of the pull request's title and body."
}

// Title returns a short line that names the request, without anything shaped like a token.
func Title(text string) string {
	var heading string
	for line := range strings.Lines(redact.Secrets(nil).Hide(redact.URLs(text))) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "<") && strings.HasSuffix(line, ">") && !strings.Contains(line, " ") {
			continue // This is a tag, such as <task>, around the request.
		}
		words := strings.Fields(strings.Trim(clip.Head(line, 4*maxTitle), "#*->: "))
		if len(words) == 1 && heading == "" && strings.ContainsAny(line, "#*:") {
			heading = words[0] // A heading such as "## Goal" says less than the line under it.
		} else if len(words) > 0 {
			return clip.Head(strings.Join(words, " "), maxTitle)
		}
	}
	return clip.Head(heading, maxTitle)
}

// stem joins up to two telling words of a title, in ASCII letters.
func stem(title string) string {
	words := strings.FieldsFunc(fold(title), func(r rune) bool { return r < 'a' || r > 'z' })
	words = slices.DeleteFunc(words, func(w string) bool { return len(w) < 2 || slices.Contains(filler, w) })
	if len(words) == 0 {
		return "idea"
	}
	joined := strings.Join(words[:min(len(words), 2)], "")
	return joined[:min(len(joined), 24)]
}

// SnapshotID returns the feature skill's id for a run that builds an issue from a copy of its text.
// It cannot be the number alone, for which the resolver would fetch the issue as it is by then.
func SnapshotID(number string) string { return snapshotPrefix + number }

const snapshotPrefix = "issue-"

// IDsOfTicket returns the ids that the runs of one ticket can have, given one of them.
func IDsOfTicket(id string) []string {
	number := strings.TrimPrefix(id, snapshotPrefix)
	if _, err := strconv.ParseUint(number, 10, 64); err != nil {
		return []string{id}
	}
	return []string{number, SnapshotID(number)}
}

// NewSnapshot prepares the copy of an issue's text, which is placed in a file in dir.
// None of that text is in the request itself, where it could pass for words of ours.
func NewSnapshot(number, content, dir string) Idea {
	id := SnapshotID(number)
	name := fmt.Sprintf("%s_%.6x.md", id, sha256.Sum256([]byte(content)))
	return Idea{
		ID:      id,
		Request: id + " Build what an issue asks for." + aboutKey(id) + pointTo(dir, name),
		File:    filepath.Join(dir, name),
		Content: content,
	}
}

// pointTo returns the words that send a driver to the file with its request.
func pointTo(dir, name string) string {
	where := filepath.Join(dir, name)
	if keyLike(dir) { // A path such as /home/user-1 would be a second key, unless its hyphens are escaped.
		where = strings.ReplaceAll((&url.URL{Scheme: "file", Path: dir}).String(), "-", "%2D") + "/" + name
	}
	return pointer + where
}

const pointer = "\n\nThe whole request is in this file. Read it first: "

// Repoint returns a request that sends its driver to the same file in another folder, if it sends it to any.
func Repoint(request, dir string) string {
	at := strings.LastIndex(request, pointer)
	if at < 0 || strings.Contains(request[at+len(pointer):], "\n") { // Any other is a part of the asker's own words.
		return request
	}
	return request[:at] + pointTo(dir, path.Base(request[at:]))
}
