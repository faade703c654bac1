package clone

import (
	"errors"
	"fmt"
	"io"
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

// copyIndex copies an index with its modification time, from which git works out which files it must read again.
func (g repo) copyIndex(from, to string) error {
	index, err := g.confinement.open(from)
	if err != nil {
		return err
	}
	defer index.Close()
	info, err := index.Stat()
	if err != nil {
		return err
	}
	if g.confinement != nil && info.Size() > confinedLimit {
		return fmt.Errorf("read %s: %w", displayPath(from), errTooLarge)
	}
	data, err := io.ReadAll(io.LimitReader(index, info.Size()))
	return errors.Join(err, os.WriteFile(to, data, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// diskFailure turns an error of the file system into a refusal, since only a person can put it right.
func diskFailure(err error) error {
	if err == nil {
		return nil
	}
	return refusal.New("%v", err)
}
