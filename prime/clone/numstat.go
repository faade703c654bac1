package clone

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const (
	// fileLimit is how many bytes are kept of one file's patch.
	fileLimit = 1 << 20

	fileStart = "diff --git "
	hunkStart = "\n@@ "
)

// eachFile yields every file of a diff. One command gives both the counts and the
// patch, so that they agree even while someone edits the files.
func (g repo) eachFile(ctx context.Context, yield func(File), commits ...string) error {
	args := diffArgs(append([]string{"--numstat", "-z", "--patch"}, commits...)...)
	return g.read(ctx, args, func(out *bufio.Reader) error {
		files, err := readNumstat(out)
		if err != nil {
			return err
		}
		return attachPatches(files, out, yield)
	})
}

// read runs a git command, and gives what it prints to consume. Git's failure ends that input.
func (g repo) read(ctx context.Context, args []string, consume func(*bufio.Reader) error) error {
	out, sink := io.Pipe()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		sink.CloseWithError(g.stream(ctx, sink, args...))
	}()
	err := consume(bufio.NewReaderSize(out, 64<<10))
	out.Close()
	<-ended
	return err
}

// readNumstat reads the records of --numstat -z, and the empty one that parts them from a patch.
func readNumstat(out *bufio.Reader) (Files, error) {
	var files Files
	var failure error
	next := func() string {
		record, err := out.ReadString(0)
		if err != nil && !errors.Is(err, io.EOF) {
			failure = err
		}
		return strings.TrimSuffix(record, "\x00")
	}
	for {
		record := next()
		if record == "" || failure != nil {
			return files, failure
		}
		fields := strings.SplitN(record, "\t", 3)
		if len(fields) != 3 {
			return nil, fmt.Errorf("git diff: %.80q is not a count of lines", record)
		}
		f := File{Path: fields[2], Binary: fields[0] == "-"}
		f.Added, _ = strconv.Atoi(fields[0]) // A binary file has a dash for each.
		f.Removed, _ = strconv.Atoi(fields[1])
		if f.Path == "" { // The two paths of a rename follow as records of their own.
			f.RenamedFrom = next()
			f.Path = next()
		}
		files = append(files, f)
	}
}

// attachPatches yields each of the listed files in turn, with its part of the patch. If time runs
// out, the rest are yielded as Cut. A file that is not listed is counted from its patch.
func attachPatches(listed Files, patch *bufio.Reader, yield func(File)) error {
	places := make(map[string]int, len(listed))
	for i, f := range listed {
		places[f.Path] = i
	}
	next := 0
	err := splitPatch(patch, func(part File) {
		place, isListed := places[part.Path]
		if !isListed || place < next {
			yield(part)
			return
		}
		for _, passed := range listed[next:place] {
			yield(passed)
		}
		next = place + 1
		f := listed[place]
		f.Patch = part.Patch
		f.Cut = f.Cut || part.Cut
		yield(f)
	})
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	for _, f := range listed[next:] {
		f.Cut = f.Cut || err != nil
		yield(f)
	}
	return nil
}

// splitPatch yields each file's part of a patch of any length, with at most [fileLimit] bytes.
func splitPatch(patch *bufio.Reader, yield func(File)) error {
	var (
		heading []byte // This is the first line of the part that is being read.
		kept    []byte
		cut     bool
		midLine bool // The last piece was not the end of its line.
	)
	flush := func() {
		if heading != nil {
			wholeLines := kept[:bytes.LastIndexByte(kept, '\n')+1]
			part := describePart(string(wholeLines))
			part.Cut = cut
			yield(part)
		}
	}
	for {
		piece, err := patch.ReadSlice('\n')
		// A file that becomes a link has two parts with the same heading.
		if !midLine && bytes.HasPrefix(piece, []byte(fileStart)) && !bytes.Equal(piece, heading) {
			flush()
			heading = bytes.Clone(piece)
			kept = kept[:0]
			cut = false
		}
		cut = cut || len(kept)+len(piece) > fileLimit
		if !cut {
			kept = append(kept, piece...)
		}
		midLine = errors.Is(err, bufio.ErrBufferFull)
		if errors.Is(err, io.EOF) {
			flush()
			return nil
		}
		if err != nil && !midLine {
			return err
		}
	}
}

// describePart returns what one file's part of a patch says of that file.
func describePart(patch string) File {
	header, hunks, _ := strings.Cut(patch, hunkStart)
	f := File{Patch: patch, Added: strings.Count(hunks, "\n+"), Removed: strings.Count(hunks, "\n-")}
	for line := range strings.SplitSeq(header, "\n") {
		switch {
		case strings.HasPrefix(line, fileStart):
			f.Path = headingPath(line)
		case strings.HasPrefix(line, "rename from "):
			f.RenamedFrom = unquote(strings.TrimPrefix(line, "rename from "))
		case strings.HasPrefix(line, "rename to "):
			f.Path = unquote(strings.TrimPrefix(line, "rename to "))
		case strings.HasPrefix(line, "Binary files "):
			f.Binary = true
		}
	}
	return f
}
