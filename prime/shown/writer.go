package shown

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"feature-factory/prime/agent"
	"feature-factory/prime/redact"
	"feature-factory/prime/util/files"
)

// A Writer stores the pieces of one run, and notes in Record the values that they hold. The
// caller saves Record last, so that it never vouches for more than is on disk.
type Writer struct {
	Store  Store
	Record Record
	// SecretsIn returns what to hide in a text. It must lack no value that Record needs.
	SecretsIn func(text string) redact.Secrets

	work strings.Builder
}

// AddRequest notes what may be shown of the asker's words.
func (w *Writer) AddRequest(request, advice string) {
	w.Record.Request = w.hideFurther(request, w.Record.Request)
	w.Record.Advice = w.hideFurther(advice, w.Record.Advice)
}

// hideFurther redacts a text, and returns "" if it has no secret. It starts from the
// stored form if there is one, since that may hide values which are no longer known.
func (w *Writer) hideFurther(text, stored string) string {
	if stored != "" {
		return w.SecretsIn(stored).Hide(stored)
	}
	if shown := w.SecretsIn(text).Hide(text); shown != text {
		return shown
	}
	return ""
}

// AddTranscript stores at most limit of the messages that a session file has gained.
func (w *Writer) AddTranscript(ctx context.Context, path string, limit int) error {
	session, err := files.OpenRegular(filepath.Split(path))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer session.Close()

	from := w.Record.Offset
	to, err := w.appendMessages(ctx, path, limit)
	if err != nil {
		return err
	}
	if to < from { // The file has been rewritten.
		from = 0
	}
	// A driver that is resumed remembers more than is ever shown, such as the end of a long output.
	err = eachChunk(ctx, io.NewSectionReader(session, from, to-from), w.searchProse)
	if err != nil {
		return err
	}
	w.Record.Offset = to
	return nil
}

// appendMessages returns the offset in the session file up to which the pieces are then on disk.
func (w *Writer) appendMessages(ctx context.Context, path string, limit int) (offset int64, err error) {
	f, err := os.OpenFile(w.Store.transcriptFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, err
	}
	// The buffer keeps its first error for Flush.
	out := bufio.NewWriter(f)
	_, _ = out.WriteString("\n") // This ends any line that a crash has cut short.
	offset, err = agent.ReadEntries(path, w.Record.Offset, func(e agent.Entry) bool {
		_, _ = out.WriteString(w.proseLine(e.Text))
		limit--
		return limit > 0 && ctx.Err() == nil
	})
	return offset, errors.Join(err, ctx.Err(), out.Flush(), f.Sync(), f.Close())
}

// proseLine returns the line for a piece of prose, and notes the values in it.
func (w *Writer) proseLine(text string) string {
	shown := w.SecretsIn(text).Hide(text)
	if shown != text {
		w.searchProse(text)
	}
	return line(text, shown)
}

func (w *Writer) searchProse(text string) { w.expose(w.SecretsIn(text).NeededInProse(text)) }

func (w *Writer) expose(values []string) {
	if len(values) > 0 {
		w.Record.Exposed = union(w.Record.Exposed, ChecksOf(values))
	}
}

// AddDocument takes a file that the feature skill has written, for [Writer.SaveWork].
func (w *Writer) AddDocument(text string) {
	w.work.WriteString(w.proseLine(text))
	w.searchProse(text) // In JSON, a value may be escaped.
}

// AddName takes a path, for [Writer.SaveWork]. A name is never withheld, so only one that has to be changed is stored.
func (w *Writer) AddName(name string) {
	if shown := w.SecretsIn(name).HideTokens(name); shown != name {
		w.work.WriteString(line(name, shown))
	}
}

// AddPatch takes a patch as it would be shown, for [Writer.SaveWork].
func (w *Writer) AddPatch(patch string) {
	for header, hunks := range redact.SplitPatch(patch) {
		w.AddName(header)
		w.work.WriteString(line(hunks, w.SecretsIn(hunks).HideHunks(header, hunks)))
	}
}

// SaveWork stores the documents, names and patches that were added, in place of the earlier ones.
func (w *Writer) SaveWork() error {
	return w.Store.replace(w.Store.WorkFile(), []byte(w.work.String()))
}

// SearchPatch notes the values in a whole patch of any length.
func (w *Writer) SearchPatch(ctx context.Context, patch io.Reader) error {
	return eachChunk(ctx, patch, func(text string) {
		values := w.SecretsIn(text).NeededInCode(text)
		w.expose(values)
		w.Record.InPatch = union(w.Record.InPatch, ChecksOf(values))
	})
}

// SearchFile notes the values in a file that is in no patch.
func (w *Writer) SearchFile(text string) { w.expose(w.SecretsIn(text).NeededInCode(text)) }

// eachChunk yields a text of any length in chunks that overlap, so that any secret is whole in one of them.
func eachChunk(ctx context.Context, r io.Reader, yield func(string)) error {
	const size, overlap = 1 << 20, 16 << 10
	carried := ""
	for ctx.Err() == nil {
		var chunk strings.Builder
		chunk.WriteString(carried)
		_, err := io.CopyN(&chunk, r, size)
		text := chunk.String()
		yield(text)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		carried = text[len(text)-overlap:]
	}
	return ctx.Err()
}
