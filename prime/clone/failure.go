package clone

import (
	"errors"
	"os"
	"strings"
	"time"

	"feature-factory/prime/refusal"
	"feature-factory/prime/util/lazy"
)

// A failure is a git command that did not succeed. It is a refusal unless it is transient.
type failure struct {
	command   string
	stderr    string // stderr is the end of what git printed there.
	code      int    // code is negative if git was killed, and zero if it never started.
	transient bool   // transient says that trying again may help.
}

func (f *failure) Error() string { return "git " + f.command + ": " + f.stderr }

func (f *failure) Unwrap() error {
	if f.transient {
		return nil
	}
	return &refusal.Error{Cause: f.Error()}
}

// WithoutCommand returns the text of an error, less the name of the git command that has failed.
// One outage then reads the same whichever command meets it.
func WithoutCommand(err error) string {
	if f, ok := errors.AsType[*failure](err); ok {
		return strings.Replace(err.Error(), f.Error(), f.stderr, 1)
	}
	return err.Error()
}

// exitedWithOne reports whether git exited with 1, as many commands do for "no" or for "nothing found".
func exitedWithOne(err error) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && f.code == 1
}

// failedWith reports whether err is a git command that failed and printed those words.
func failedWith(err error, words string) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && strings.Contains(f.stderr, words)
}

const (
	// denial matches a remote that says no. It often hangs up too, so a denial outranks trouble.
	denial lazy.Regexp = `(?i)(HTTP|returned error:) 4(0[0-79]|1\d|22)|Permission denied|Authentication failed` +
		`|Host key verification failed|declined|refusing to|exceeds|No space left`
	// trouble matches a network or a server that is not working.
	trouble lazy.Regexp = `(?i)Could not resolve (host|proxy)|unable to look up|name resolution` +
		`|(Failed|unable|Couldn't|Could not) (to )?connect|Network is (unreachable|down)|No route to host` +
		`|Connection (refused|reset|closed)|closed by remote host|timed out|Operation too slow|Broken pipe` +
		`|early EOF|unexpected (disconnect|eof)|remote end hung up|Empty reply` +
		`|(Recv|Send) failure|transfer closed|not closed cleanly` +
		`|non-properly terminated|SSL_ERROR_SYSCALL|GnuTLS recv error` +
		`|(HTTP|returned error:) (408|429|5\d\d)|Internal Server Error|Service Unavailable` +
		`|Rate limit exceeded|Server error|no such host|i/o timeout|TLS handshake timeout|: EOF` + // Git LFS uses these words.
		`|\(stale info\)|is at [0-9a-f]+ but expected` // another push came first
)

// isTransient reports whether what git printed about a remote may go away by itself.
func isTransient(stderr string) bool {
	return !denial.Matches(stderr) && trouble.Matches(stderr)
}

// liveLockAge is the age up to which a lock file is assumed to belong to a git that is still running.
const liveLockAge = time.Minute

const heldLock lazy.Regexp = `Unable to create '(.+\.lock)': File exists`

// isBusy reports whether git met a lock that another git is likely to hold, as opposed to one left by a crash.
func isBusy(stderr string) bool {
	lock := heldLock.Groups(stderr)
	if lock == nil {
		return false
	}
	info, err := os.Stat(lock[1])
	return err != nil || time.Since(info.ModTime()) < liveLockAge
}
