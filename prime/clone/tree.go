package clone

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

// An entry is a file or a submodule in a commit.
type entry struct {
	path, object string
	size         int // It is zero for a submodule.
	submodule    bool
}

// entries lists all that a commit holds, but for its symbolic links.
func (g repo) entries(ctx context.Context, commit string) ([]entry, error) {
	listed, err := g.runUnbounded(ctx, "ls-tree", "-r", "-z", "--long", "--full-tree", commit)
	if err != nil {
		return nil, err
	}
	var all []entry
	for _, record := range records(listed) {
		// A record reads "100644 blob OBJECT SIZE\tPATH".
		facts, path, _ := strings.Cut(record, "\t")
		fields := strings.Fields(facts)
		if len(fields) != 4 {
			return nil, fmt.Errorf("git ls-tree: %.80q is not an entry", record)
		}
		size, _ := strconv.Atoi(fields[3]) // A submodule has none.
		if fields[0] != "120000" {
			all = append(all, entry{path: path, object: fields[2], size: size, submodule: fields[1] == "commit"})
		}
	}
	return all, nil
}

// texts returns the content of each blob that is named, as by its id or by "COMMIT:PATH". One that does not exist is "".
func (g repo) texts(ctx context.Context, names ...string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	g.input = strings.Join(names, "\n") + "\n"
	rest, err := g.runUnbounded(ctx, "cat-file", "--batch=%(objectsize)")
	if err != nil {
		return nil, err
	}
	texts := make([]string, len(names))
	for i := range names {
		var heading string
		heading, rest, _ = strings.Cut(rest, "\n")
		if strings.HasSuffix(heading, " missing") {
			continue
		}
		size, err := strconv.Atoi(heading)
		if err != nil || size >= len(rest) {
			return nil, fmt.Errorf("git cat-file answered %q for %s", heading, names[i])
		}
		texts[i] = rest[:size]
		rest = rest[size+1:]
	}
	return texts, nil
}

// attribute returns the value that a commit's own .gitattributes give each of some paths.
func (g repo) attribute(ctx context.Context, commit, name string, paths []string) (map[string]string, error) {
	values := map[string]string{}
	if len(paths) == 0 {
		return values, nil
	}
	// Before git 2.40, attributes can be read only from an index. A bare repository has no other use for its own.
	if err := g.do(ctx, "read-tree", commit); err != nil {
		return nil, err
	}
	g.input = strings.Join(paths, "\x00") + "\x00"
	listed, err := g.runUnbounded(ctx, "check-attr", "--cached", "--stdin", "-z", name)
	for fields := records(listed); len(fields) >= 3; fields = fields[3:] {
		values[fields[0]] = fields[2]
	}
	return values, err
}

// A setting is an entry of git's configuration. Git prints its key in lower case, except for any middle part.
type setting struct{ key, value string }

// settings returns the settings whose keys match a pattern, in the order in which git reads them.
// where may name a place, such as "--blob=HEAD:.gitmodules".
func (g repo) settings(ctx context.Context, pattern string, where ...string) ([]setting, error) {
	args := append([]string{"config", "--null"}, where...)
	listed, err := g.find(ctx, append(args, "--get-regexp", pattern)...)
	var all []setting
	for _, record := range records(listed) {
		all = append(all, parseSetting(record))
	}
	return all, err
}

// parseSetting reads one record of `git config --null`.
func parseSetting(record string) setting {
	key, value, hasValue := strings.Cut(record, "\n")
	if !hasValue {
		value = "true"
	}
	return setting{key, value}
}

// configure writes settings into the repository's own file.
func (g repo) configure(ctx context.Context, settings ...setting) error {
	for _, s := range settings {
		if err := g.do(ctx, "config", "--replace-all", "--", s.key, s.value); err != nil {
			return err
		}
	}
	return nil
}
