package factory

// AsidePath returns where a run's sandbox is moved when the run is retried. runID is our id, not the
// feature skill's. The path is beside the other sandboxes, so git ignores it and a rename can reach it.
func AsidePath(repo, runID string) string { return SandboxPath(repo, "retried."+runID) }
