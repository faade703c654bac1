package clone

import (
	"errors"
	"os"
	"strings"
	"time"

	"feature-factory/prime/refusal"
	"feature-factory/prime/util/lazy"
)

// A failure is a git command that did not succeed. It is a refusal unless it may pass.
type failure struct {
	command string
	said    string // the end of its complaint
	code    int    // negative if it was killed, and zero if it never started
	passing bool
}

func (f *failure) Error() string { return "git " + f.command + ": " + f.said }

func (f *failure) Unwrap() error {
	if f.passing {
		return nil
	}
	return &refusal.Error{Cause: f.Error()}
}

// saidNo reports whether git exited with 1, as many commands do for "no" or for "nothing found".
func saidNo(err error) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && f.code == 1
}

// complains reports whether err is a failure of git's that has those words in it.
func complains(err error, words string) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && strings.Contains(f.said, words)
}

const (
	// A remote that says no often hangs up too, so its answer is looked for first.
	denial  lazy.Regexp = `(?i)(HTTP|returned error:) 4(0[0-79]|1\d|22)|Permission denied|Authentication failed|Host key verification failed|declined|refusing to|exceeds|No space left`
	trouble lazy.Regexp = `(?i)Could not resolve (host|proxy)|unable to look up|name resolution` +
		`|(Failed|unable|Couldn't|Could not) (to )?connect|Network is (unreachable|down)|No route to host` +
		`|Connection (refused|reset|closed)|closed by remote host|timed out|Operation too slow|Broken pipe` +
		`|early EOF|unexpected (disconnect|eof)|remote end hung up|Empty reply|(Recv|Send) failure|transfer closed|not closed cleanly` +
		`|non-properly terminated|SSL_ERROR_SYSCALL|GnuTLS recv error` +
		`|(HTTP|returned error:) (408|429|5\d\d)|Internal Server Error|Service Unavailable` +
		`|Rate limit exceeded|Server error|no such host|i/o timeout|TLS handshake timeout|: EOF` + // in the words of Git LFS
		`|\(stale info\)|is at [0-9a-f]+ but expected` // another push came first
)

// isPassing reports whether git's complaint about a remote may go away by itself.
func isPassing(complaint string) bool {
	return !denial.Matches(complaint) && trouble.Matches(complaint)
}

// lockPatience is how long a lock is taken for that of a git at work.
const lockPatience = time.Minute

const heldLock lazy.Regexp = `Unable to create '(.+\.lock)': File exists`

// isBusy reports whether git met a lock that another git is likely to hold, as opposed to one left by a crash.
func isBusy(complaint string) bool {
	lock := heldLock.Groups(complaint)
	if lock == nil {
		return false
	}
	info, err := os.Stat(lock[1])
	return err != nil || time.Since(info.ModTime()) < lockPatience
}
