package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/joho/godotenv"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"feature-factory/prime/factory"
	"feature-factory/prime/util/lazy"
	"feature-factory/profiles"
)

// assignment matches one statement of an env file. Its groups are the key and
// the value, which is in single quotes, in double quotes or bare.
const assignment lazy.Regexp = `^(?:export[ \t]+)?([A-Za-z_]\w*)[ \t]*=` +
	`(?:[ \t]*('[^']*'|"(?:[^"\\]|\\.)*")|([^\n]*?))(?:[ \t]+#[^\n]*|[ \t]*)(?:\n|$)`

// ReadEnv returns a dotenv file's variables as KEY=value, sorted by key. As in
// a shell, the last assignment to a key wins. The error for a missing file
// wraps [io/fs.ErrNotExist].
func ReadEnv(path string) ([]string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read env file: %w", err)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	source := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))

	// The library gets one statement at a time, because its errors have no line
	// number and quote the rest of the file, secrets included.
	vars := map[string]string{}
	const blank = " \t\n"
	for rest := strings.TrimLeft(source, blank); rest != ""; rest = strings.TrimLeft(rest, blank) {
		if rest[0] == '#' {
			_, rest, _ = strings.Cut(rest, "\n")
			continue
		}
		length, err := assign(vars, rest)
		if err != nil {
			line := 1 + strings.Count(source[:len(source)-len(rest)], "\n")
			return nil, fmt.Errorf("%s:%d: %w", path, line, err)
		}
		rest = rest[length:]
	}

	var env []string
	for _, key := range slices.Sorted(maps.Keys(vars)) {
		env = append(env, key+"="+vars[key])
	}
	return env, nil
}

// MissingFromEnv returns those of names to which the env file gives no value. A
// file that is missing or broken gives none.
func (p Paths) MissingFromEnv(names []string) []string {
	env, _ := ReadEnv(p.Env)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return factory.Getenv(env, name) != "" })
}

// assign reads the first statement of source into vars and returns its length.
func assign(vars map[string]string, source string) (int, error) {
	m := assignment.Groups(source)
	if m == nil || strings.Contains(m[0], "\x00") {
		return 0, errors.New("expected KEY=value, where KEY is letters, digits and underscores")
	}
	key, quoted, bare := m[1], m[2], strings.TrimSpace(m[3])
	written := quoted + bare
	switch {
	case strings.IndexAny(bare, `'"`) == 0:
		return 0, errors.New("the value's closing quote is missing, or text follows it")
	case strings.IndexAny(bare, "‘’“”") == 0:
		return 0, errors.New("the value is in curly quotes: use straight ones")
	case strings.HasPrefix(written, "'"): // In single quotes, every character means itself.
	case strings.ContainsAny(written, "$`"):
		return 0, errors.New("variables and commands are not expanded: " +
			"write the value out, or put it in single quotes to keep its $ or `")
	case strings.Contains(strings.ReplaceAll(quoted, `\n`, ""), `\`):
		return 0, errors.New(`\n is the only escape in double quotes: put the value in single quotes`)
	}
	parsed, err := godotenv.Unmarshal(key + "=" + written)
	if err != nil {
		return 0, errors.New("the value cannot be read in these quotes: remove them")
	}
	vars[key] = parsed[key]
	if quoted == "" {
		vars[key] = profiles.ExpandHome(vars[key], os.Getenv("HOME"))
	}
	return len(m[0]), nil
}
