package pullreader

import "feature-factory/prime/pull"

// Unsettled returns the keys of the pull requests that were open when they were last read, or could not be read.
func (r *Reader) Unsettled() (keys []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, e := range r.entries {
		last := e.last.Load()
		if last.Pull.Status == pull.Open || last.Pull.Status == "" && last.Err != nil {
			keys = append(keys, key)
		}
	}
	return keys
}
