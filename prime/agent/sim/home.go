package sim

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const (
	exeName    = "prime-agent"
	scriptFile = "script.json"
	ledgerFile = "ledger.jsonl"
	fullFile   = "disk-full"
	skillFile  = "skills/feature/SKILL.md"
)

// A home is the directory that a simulator's processes share. Whatever must
// outlive a process is a file in it.
type home string

func (h home) path(elem ...string) string { return filepath.Join(string(h), filepath.Join(elem...)) }

// mark returns the path of the file that represents a key. Where the file is a counter, its size is the count.
func (h home) mark(key ...any) string { return h.path("marks", digest(fmt.Sprintf("%#v", key))) }

func count(mark string) int {
	info, err := os.Stat(mark)
	if err != nil {
		return 0
	}
	return int(info.Size())
}

func bump(mark string) { must(appendFile(mark, []byte{0})) }

// first reports whether this is the first call for mark, in any process.
func first(mark string) bool {
	f, err := os.OpenFile(mark, os.O_CREATE|os.O_EXCL, 0o600)
	return err == nil && f.Close() == nil
}

// lock takes f's lock for as long as f is open, and reports whether it could. A holder that has just been killed keeps
// its locks until the system has run its exit, which can take a while on a busy machine. So lock keeps trying for half
// a second.
func lock(f *os.File) bool {
	for range 250 {
		if syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
			return true
		}
		time.Sleep(2 * time.Millisecond)
	}
	return false
}

// lifelong keeps locked files from the garbage collector, which would close them.
var lifelong []*os.File

// lockForLife locks path until the process ends.
func lockForLife(path string) bool {
	f, err := os.OpenFile(path, os.O_CREATE, 0o600)
	must(err)
	if !lock(f) {
		f.Close()
		return false
	}
	lifelong = append(lifelong, f)
	return true
}

// signIn shows this process as live until it ends. In a sandbox it does not know the id that it has outside, but the
// system names the holder of a POSIX lock by the id that the asker knows.
func (h home) signIn() {
	f, err := os.Create(h.path("procs", randomHex(8)))
	must(err)
	must(syscall.FcntlFlock(f.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK}))
	lifelong = append(lifelong, f)
}

// holder returns the id of the live process that has signed in with that file, or 0.
func holder(path string) int {
	f, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer f.Close()
	query := syscall.Flock_t{Type: syscall.F_WRLCK}
	if syscall.FcntlFlock(f.Fd(), syscall.F_GETLK, &query) != nil || query.Type == syscall.F_UNLCK {
		return 0
	}
	return int(query.Pid)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func appendFile(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}

// writeFile replaces path atomically, making its directory if need be.
func writeFile(path, text string) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	tmp := filepath.Join(dir, "."+randomHex(8)+".tmp")
	if err := os.WriteFile(tmp, []byte(text), 0o600); err != nil {
		return err
	}
	return os.Rename(tmp, path)
}

func writeJSON(path string, v any) error { return writeFile(path, string(jsonLine(v))) }

func readJSON(path string, v any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}

func jsonLine(v any) []byte {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	must(enc.Encode(v))
	return b.Bytes()
}

func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:8])
}

func randomHex(bytes int) string {
	b := make([]byte, bytes)
	rand.Read(b)
	return hex.EncodeToString(b)
}

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }
