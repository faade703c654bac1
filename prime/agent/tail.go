package agent

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"feature-factory/prime/util/files"
)

// LastEntries returns up to n of the messages with which a session file ends. It
// reads only the end of the file, so it finds fewer where they are very long.
func LastEntries(path string, n int) (entries []Entry, err error) {
	f, err := files.OpenRegular(filepath.Split(path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read session file: %w", err)
	}
	defer f.Close()
	size, err := f.Seek(0, io.SeekEnd)
	for window := int64(64 << 10); err == nil && window <= 2*maxLine; window *= 4 {
		var offset int64
		if start := size - window; start > 0 {
			partial, _ := eachLine(io.NewSectionReader(f, start, window), func(line) bool { return false })
			if partial == 0 {
				continue // No line ends in the window.
			}
			offset = start + partial
		}
		entries = entries[:0]
		_, err = ReadEntries(path, offset, func(e Entry) bool {
			entries = append(entries, e)
			return true
		})
		if offset == 0 || len(entries) >= n {
			break
		}
	}
	return entries[max(len(entries)-n, 0):], err
}
