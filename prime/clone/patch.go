package clone

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"strconv"
	"strings"
)

// readPatch reads a diff of any length to its end. The digest leaves out line numbers and
// the names of text blobs, which change with what others do elsewhere in the same file.
func readPatch(patch io.Reader) (files []fileChange, digest string, err error) {
	var (
		sum    = sha256.New()
		lines  = bufio.NewReaderSize(patch, 64<<10)
		file   = new(fileChange)
		inHunk bool
		blobs  string
	)
	for {
		// ReadLine would drop a carriage return, and a change of line endings would not show.
		piece, err := lines.ReadSlice('\n')
		if len(piece) == 0 && errors.Is(err, io.EOF) {
			return files, hex.EncodeToString(sum.Sum(nil)), nil
		}
		line := strings.TrimSuffix(string(piece), "\n")
		switch {
		case strings.HasPrefix(line, fileStart):
			path := headingPath(line)
			files = append(files, fileChange{before: path, after: path})
			file = &files[len(files)-1]
			inHunk = false
		case strings.HasPrefix(line, "@@ "):
			line = "@@"
			inHunk = true
		case inHunk:
			file.read(line)
		case strings.HasPrefix(line, "index "):
			blobs = line
			line = ""
		case strings.HasPrefix(line, "similarity index "):
			line = ""
		case strings.HasPrefix(line, "Binary files "):
			line += blobs
		case strings.HasPrefix(line, "new file mode "):
			file.before = ""
		case strings.HasPrefix(line, "deleted file mode "):
			file.after = ""
		case strings.HasPrefix(line, "rename from "):
			file.before = unquote(strings.TrimPrefix(line, "rename from "))
		case strings.HasPrefix(line, "rename to "):
			file.after = unquote(strings.TrimPrefix(line, "rename to "))
		}
		sum.Write([]byte("\n" + line))
		for errors.Is(err, bufio.ErrBufferFull) { // The rest of a long line counts only for the digest.
			piece, err = lines.ReadSlice('\n')
			sum.Write(bytes.TrimSuffix(piece, []byte("\n")))
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, "", err
		}
	}
}

// headingPath returns the path in the first line of a file's patch. Both halves of
// that line name the same path, except in a rename, which has lines of its own.
func headingPath(line string) string {
	names := strings.TrimPrefix(line, fileStart)
	return strings.TrimPrefix(unquote(names[:len(names)/2]), "a/")
}

// unquote reads a path as git prints it.
func unquote(path string) string {
	if plain, err := strconv.Unquote(path); err == nil && path[0] == '"' {
		return plain
	}
	return path
}
