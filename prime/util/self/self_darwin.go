package self

import "os"

// Path returns the path of the running program.
func Path() (string, error) { return os.Executable() }

// Rename does nothing, since macOS names a process after its file.
func Rename(string) {}
