package factory

// AsidePath returns where the sandbox of the run with that id of ours lies once it has
// been retried. It is beside the others, so it is ignored by git and gets there by a rename.
func AsidePath(repo, runID string) string { return SandboxPath(repo, "retried."+runID) }
