package clone

import (
	"errors"
	"io/fs"
	"os"

	"feature-factory/prime/refusal"
)

func absent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// emptyDir makes a private folder, in place of whatever has its name.
func emptyDir(dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return diskFailure(err)
	}
	return diskFailure(os.MkdirAll(dir, 0o700))
}

// copyWithTime copies an index with its modification time, from which git works out which files it must read again.
func copyWithTime(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	return errors.Join(err, os.WriteFile(to, data, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// diskFailure turns an error of the file system into a refusal, since only a person can put it right.
func diskFailure(err error) error {
	if err == nil {
		return nil
	}
	return refusal.New("%v", err)
}
