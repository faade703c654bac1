package resident

// Trim does nothing on macOS, which does not charge a process for its program's clean pages.
func Trim() {}
