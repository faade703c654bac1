package confine

import "runtime"

// cacheFolders returns the folders of the home that a policy's Caches backs, under the same names.
// All of .cargo is among them, because the lock on cargo's registry lies beside the registry.
func cacheFolders() []string {
	folders := []string{".cache", ".cargo", ".gradle", ".m2", ".npm", "go"}
	if runtime.GOOS == "darwin" {
		return append(folders, "Library/Caches")
	}
	return folders
}

func makeCaches(caches string) error {
	if caches == "" {
		return nil
	}
	for _, name := range cacheFolders() {
		if err := (entry{}).place(caches, name); err != nil {
			return err
		}
	}
	return nil
}
