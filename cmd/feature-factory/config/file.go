package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"feature-factory/prime/util/lazy"
)

// Many editors save by emptying or moving the file and then writing it, so what
// is there counts only once it has stayed the same for a while.
const (
	settleText  = 200 * time.Millisecond
	settleBlank = 2 * time.Second // A file that is empty or missing must stay so for longer.
	settleLimit = 5 * time.Second // A file that is still changing after this long is refused.
	settlePoll  = 20 * time.Millisecond
)

// contents are what one reading of the file found. Equal contents mean the same settings.
type contents struct {
	text    string
	missing bool
	problem string // If set, this says why the file cannot be used.
}

func read(path string) contents {
	data, err := os.ReadFile(path)
	switch {
	case err == nil:
		return contents{text: string(data)}
	case !errors.Is(err, fs.ErrNotExist):
		return contents{problem: "read configuration: " + err.Error()}
	}
	f := contents{missing: true}
	if target, err := os.Readlink(path); err == nil {
		f.problem = fmt.Sprintf("%s: it is a link to %s, which does not exist: correct the link, or delete it", path, target)
	} else if other := Misnamed(path); other != "" {
		f.problem = fmt.Sprintf("%s is not read: rename it to %s", other, path)
	}
	return f
}

// mistakenName matches the names that people give the file by mistake, and not those of backups.
const mistakenName lazy.Regexp = `(?i)^\.?(config|configuration|settings|` + program + `)` +
	`((\.ya?ml){0,2}(\.txt)?|\.(json|toml)) *$`

// Misnamed returns another file that seems meant to be the one at path, such as
// config.yml for config.yaml, or "" if there is none.
func Misnamed(path string) string {
	dir := filepath.Dir(path)
	entries, _ := os.ReadDir(dir) // A folder that cannot be listed counts as empty.
	var names []string
	for _, entry := range entries {
		if mistakenName.Matches(entry.Name()) {
			names = append(names, filepath.Join(dir, entry.Name()))
		}
	}
	own, _ := os.Stat(path) // It is nil if the file is missing, and then equals no other.
	for _, name := range append(names, dir+".yaml", dir+".yml") {
		if info, err := os.Stat(name); err == nil && !info.IsDir() && !os.SameFile(info, own) {
			return name
		}
	}
	return ""
}

// A File is config.yaml as a running service sees it, through its edits. It is
// for one goroutine at a time.
type File struct {
	path    string
	hadText bool     // The last good settings came from a file that was not empty.
	last    contents // This is what was last read, and config or err is what it came to.
	config  *Config
	err     error
}

// Open reads the file at path, as [Load] does. [File.Read] says what it found.
func Open(path string) *File {
	f := &File{path: path}
	f.take(read(path))
	return f
}

// Read returns the settings as they are now, and the same pointer for as long as
// the file's bytes stay the same. When they have changed, it waits until the save
// is over, which takes seconds at most.
func (f *File) Read() (*Config, error) {
	now := read(f.path)
	if now != f.last {
		now = f.settle(now)
	}
	switch {
	case now == f.last:
	case now == contents{} && f.hadText:
		// A save that fails, as on a full disk, leaves an empty file. That must not lift the gates and the allow list.
		f.last = now
		f.err = fmt.Errorf("%s: it has become empty, as after a failed save: "+
			"save it again, or delete it to use the defaults", f.path)
	default:
		f.take(now)
	}
	if f.err != nil {
		return nil, f.err
	}
	return f.config, nil
}

// take makes now the contents that [File.Read] answers from.
func (f *File) take(now contents) {
	c, err := decode(f.path, now)
	f.last = now
	f.config = &c
	f.err = err
	if err == nil {
		f.hadText = now.text != ""
	}
}

// settle returns the file's contents once they have stopped changing.
func (f *File) settle(last contents) contents {
	began := time.Now()
	changedAt := began
	for time.Since(changedAt) < last.settleTime() {
		if time.Since(began) > settleLimit {
			return contents{problem: f.path + ": it keeps changing: stop the program that writes it"}
		}
		time.Sleep(settlePoll)
		if now := read(f.path); now != last {
			last = now
			changedAt = time.Now()
		}
	}
	return last
}

// settleTime returns how long c must stay the same before it counts.
func (c contents) settleTime() time.Duration {
	if c.text == "" {
		return settleBlank
	}
	return settleText
}
