package self

import "os"

// Path returns a path to the running program, which works even if its file has been replaced or deleted.
func Path() (string, error) { return "/proc/self/exe", nil }

// Rename keeps `killall feature-factory`, which is meant for the service, from ending this process too.
func Rename(name string) { _ = os.WriteFile("/proc/self/comm", []byte(name), 0) }
