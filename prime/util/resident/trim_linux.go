package resident

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Trim unmaps the program's code and constants, and the kernel maps back what is used
// again. Initialising the libraries of every command touches nearly all of the program,
// and would count against the process for good, in top and for the out-of-memory killer.
// The pages stay in the page cache until the system has a better use for them.
func Trim() {
	self, _ := os.Readlink("/proc/self/exe")   // without /proc, nothing matches
	maps, _ := os.ReadFile("/proc/self/smaps") // likewise
	var start, size uintptr                    // of the mapping in hand; size is zero unless it is a read-only one of the program
	for line := range strings.Lines(string(maps)) {
		var from, to uintptr
		var rights string
		if n, _ := fmt.Sscanf(line, "%x-%x %s", &from, &to, &rights); n == 3 {
			if start, size = from, 0; self != "" && strings.HasSuffix(line, " "+self+"\n") && !strings.Contains(rights, "w") {
				size = to - from
			}
		} else if size > 0 && slices.Equal(strings.Fields(line), []string{"Anonymous:", "0", "kB"}) { // a page that the loader or a debugger has changed would be lost
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, size, unix.MADV_DONTNEED) // if it fails, nothing has changed
		}
	}
}
