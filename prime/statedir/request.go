package statedir

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"feature-factory/prime/factory"
	"feature-factory/prime/run"
)

// RequestFiles returns the file that holds a long request, and the request's attachments. The request must have its texts.
// The mesh keeps attachments under home.
func (d Dir) RequestFiles(r run.Request, home string) []string {
	texts := []string{r.Text, r.Argument}
	requests := filesNamed(d.Requests(), r.Argument)
	for _, file := range requests {
		content, _ := factory.ReadFile(filepath.Split(file)) // If it is gone, the driver says so.
		texts = append(texts, string(content))
	}
	text := strings.Join(texts, "\n")
	found := slices.Concat(
		requests,
		filesNamed(filepath.Join(home, ".repowire", "attachments"), text),
		filesNamed(d.Attachments(), text),
	)
	slices.Sort(found)
	return slices.Compact(found)
}

// Attachments returns the folder for the attachments of requests that have come from other machines.
func (d Dir) Attachments() string { return filepath.Join(d.Requests(), "attachments") }

// filesNamed returns the files of a folder in whose name a path in text ends.
func filesNamed(folder, text string) (found []string) {
	for word := range strings.FieldsSeq(text) {
		if !strings.Contains(word, filepath.Base(folder)+"/") {
			continue
		}
		file := filepath.Join(folder, filepath.Base(strings.TrimSuffix(word, "]"))) // The mesh writes [Attachment: PATH].
		if info, err := os.Lstat(file); err == nil && info.Mode().IsRegular() {
			found = append(found, file)
		}
	}
	return found
}
