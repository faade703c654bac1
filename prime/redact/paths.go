package redact

import (
	"cmp"
	"html"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"feature-factory/prime/util/lazy"
)

// hiddenPath replaces a local path.
const hiddenPath = "[local path]"

// A place is a file or a folder on this machine, in one of its spellings.
type place struct {
	path string
	work bool // it is the top level of a copy of the repository
}

// Paths are the places whose paths are not to be shown, longest first.
type Paths []place

// NewPaths takes the absolute paths among work and private. It also knows
// each by where its links lead, and one that is below home by its form with a tilde.
func NewPaths(home string, work, private []string) Paths {
	var all Paths
	for i, path := range slices.Concat(work, private) {
		path = filepath.Clean(path)
		if !filepath.IsAbs(path) || path == "/" {
			continue
		}
		spellings := []string{path}
		if physical, err := filepath.EvalSymlinks(path); err == nil && physical != path && physical != "/" {
			spellings = append(spellings, physical)
		}
		if below, ok := strings.CutPrefix(path, filepath.Clean(home)+"/"); ok {
			spellings = append(spellings, "~/"+below)
		}
		for _, spelling := range spellings {
			plain, _ := unescape(spelling)
			all = append(all, place{path: plain, work: i < len(work)})
		}
	}
	slices.SortStableFunc(all, func(a, b place) int { return cmp.Compare(len(b.path), len(a.path)) })
	return all
}

const (
	// fileScheme matches what comes before the path in a file: URL.
	fileScheme lazy.Regexp = `^(?i:file:(//[\w.-]*)?)`
	// restOfPath matches a path as far as prose, code or Markdown would end it. A last full stop is the sentence's.
	restOfPath lazy.Regexp = "^([^\\s\"'`<>()\\[\\]{},;:|*\\\\]*[^\\s\"'`<>()\\[\\]{},;:|*\\\\.?!])?"
	// midWord matches text that ends within a word or a path. An escape such as \n, or an option such as -I, does not count.
	midWord    lazy.Regexp = `[\pL\pN_./~})\]]$`
	notMidWord lazy.Regexp = `(\\[nrt]|\s-[A-Za-z]|\[[0-9;]*m)$`
)

// Hide returns text without the paths. What is not a path keeps its escapes.
func (all Paths) Hide(text string) string {
	plain, offsets := unescape(text)
	var out strings.Builder
	copied := 0
	for i := 0; i < len(plain); i++ {
		if !strings.ContainsRune("/~fF", rune(plain[i])) {
			continue
		}
		length, shown := all.match(plain[:i], plain[i:])
		if length == 0 {
			continue
		}
		out.WriteString(text[copied:offsets[i]])
		out.WriteString(shown)
		copied = offsets[i+length]
		i += length - 1
	}
	out.WriteString(text[copied:])
	return out.String()
}

// match returns how many bytes at the start of text are to be replaced, and by what. before is all that precedes text.
func (all Paths) match(before, text string) (length int, shown string) {
	var scheme string
	if text[0] == 'f' || text[0] == 'F' {
		scheme = fileScheme.Compiled().FindString(text[:min(len(text), 300)])
		if scheme == "" || endsMidWord(before) {
			return 0, ""
		}
	}
	path := text[len(scheme):]
	wholePath := func(known int) int { return len(scheme) + known + len(restOfPath.Compiled().FindString(path[known:])) }

	for _, p := range all {
		rest, ok := strings.CutPrefix(path, p.path)
		if !ok {
			if kept := clippedPrefix(path, p.path); kept > 0 {
				return len(scheme) + kept, hiddenPath
			}
			continue
		}
		end := wholePath(len(p.path))
		isExact := end == len(scheme)+len(p.path)
		isWithin := isExact || rest[0] == '/'
		isJoined := scheme == "" && endsMidWord(before)
		// One name, such as /tmp, also turns up by chance: in /tmpl, in src/tmp, and in a link.
		if isOneName := strings.LastIndex(p.path, "/") == 0; isOneName && (isJoined || !isWithin) {
			continue
		}
		switch {
		case !p.work || !isWithin:
			return end, hiddenPath
		case isJoined:
			return len(p.path), ""
		case isExact || end == len(scheme)+len(p.path)+len("/"):
			return len(scheme) + len(p.path), "."
		default:
			return len(scheme) + len(p.path) + len("/"), ""
		}
	}
	if strings.Contains(scheme, "//") && strings.HasPrefix(path, "/") {
		return wholePath(0), hiddenPath
	}
	return 0, ""
}

func endsMidWord(text string) bool {
	text = text[max(len(text)-16, 0):]
	return midWord.Matches(text) && !notMidWord.Matches(text)
}

// clippedPrefix returns how much of path is at the start of text, if text was clipped there and that names a folder.
func clippedPrefix(text, path string) int {
	n := 0
	for n < len(text) && n < len(path) && text[n] == path[n] {
		n++
	}
	if strings.HasPrefix(text[n:], "…") && strings.Count(text[:n], "/") > 1 {
		return n
	}
	return 0
}

// escape matches one character as a URL, JSON, HTML, Markdown or a shell may spell it.
const escape lazy.Regexp = `%(?:25)?([[:xdigit:]]{2})|\\+x([[:xdigit:]]{2})|\\+u([[:xdigit:]]{4})|\\+([/ _.()~-])|&#?\w{2,8};`

// unescape returns text with each escape replaced by its character.
// offsets has the place in text of each byte of plain, and of its end.
func unescape(text string) (plain string, offsets []int) {
	var out strings.Builder
	offsets = make([]int, 0, len(text)+1)
	copied := 0
	copyUpTo := func(end int) {
		out.WriteString(text[copied:end])
		for ; copied < end; copied++ {
			offsets = append(offsets, copied)
		}
	}
	for _, found := range escape.Compiled().FindAllStringIndex(text, -1) {
		copyUpTo(found[0])
		character := decode(text[found[0]:found[1]])
		out.WriteString(character)
		offsets = append(offsets, slices.Repeat(found[:1], len(character))...)
		copied = found[1]
	}
	copyUpTo(len(text))
	return out.String(), append(offsets, len(text))
}

// decode returns what one match of [escape] stands for.
func decode(escaped string) string {
	groups := escape.Groups(escaped)
	oneByte, codePoint, literal := groups[1]+groups[2], groups[3], groups[4]
	number, _ := strconv.ParseUint(oneByte+codePoint, 16, 16) // The pattern allows only digits.
	switch {
	case oneByte != "":
		return string([]byte{byte(number)})
	case codePoint != "":
		return string(rune(number))
	case literal != "":
		return literal
	default:
		return html.UnescapeString(escaped)
	}
}
