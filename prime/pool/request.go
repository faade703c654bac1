package pool

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"feature-factory/prime/factory"
	"feature-factory/prime/run"
	"feature-factory/prime/util/files"
)

// maxFiles is how many bytes of attachments travel with a request. A run that has more stays on its machine.
const maxFiles = 32 << 20

// A packedRequest is a request's texts, with the files that they name. Its paths are those of the machine that packed it.
type packedRequest struct {
	Text     string `json:"text"`
	Argument string `json:"argument"`
	Files    []file `json:"files,omitempty"`
}

type file struct {
	Path     string `json:"path"`
	Attached bool   `json:"attached,omitempty"` // Otherwise it holds the request itself.
	Content  []byte `json:"content"`
}

// filesOf returns the files that a run's request names, and whether they are small enough to travel. The run must have its texts.
func (m *machine) filesOf(r run.Run) (paths []string, fit bool) {
	paths = m.Dir.RequestFiles(r.Request, factory.Getenv(m.Settings.Current().Environ, "HOME"))
	return paths, files.Size(context.Background(), paths...) <= maxFiles
}

// canTravel reports whether another machine could be given all of a run's request.
func (p *publisher) canTravel(r *run.Run) (bool, error) {
	if fit, known := p.travels[r.ID]; known {
		return fit, nil
	}
	whole, err := p.Runs.WithText(*r)
	if err != nil {
		return false, err
	}
	_, fit := p.filesOf(whole)
	p.travels[r.ID] = fit
	return fit, nil
}

// isSpent reports whether no driver is about to be given a run's request, so that it can do without any secret in it.
func isSpent(r *run.Run) bool { return !r.Launched.IsZero() || r.State == run.Ended }

// pack returns a run's request. It has the files for as long as a driver on another machine could come to need them.
func (m *machine) pack(r run.Run) ([]byte, error) {
	r, err := m.Runs.WithText(r)
	if err != nil {
		return nil, err
	}
	hide := func(text string) string { return text }
	if isSpent(&r) {
		hide = m.Secrets.Known(r).Hide
	}
	packed := packedRequest{Text: hide(r.Text), Argument: hide(r.Argument)}
	if r.PullRef().URL != "" || r.Successor() != "" {
		return json.Marshal(packed)
	}
	paths, fit := m.filesOf(r)
	if !fit {
		return json.Marshal(packed)
	}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil { // The driver says so, here as elsewhere.
			continue
		}
		f := file{Path: path, Attached: filepath.Dir(path) != m.Dir.Requests(), Content: content}
		if !f.Attached {
			f.Content = []byte(hide(string(content)))
		}
		packed.Files = append(packed.Files, f)
	}
	return json.Marshal(packed)
}

// unpack stores a packed request's files on this machine, and returns the run with a request that names them there.
func (m *machine) unpack(r run.Run, packed packedRequest) (run.Run, error) {
	var moves []string
	for _, f := range packed.Files {
		if f.Attached {
			moves = append(moves, f.Path, filepath.Join(m.Dir.Attachments(), filepath.Base(f.Path)))
		}
	}
	rewrite := strings.NewReplacer(moves...).Replace

	for _, f := range packed.Files {
		folder, content := m.Dir.Attachments(), f.Content
		if !f.Attached {
			folder = m.Dir.Requests()
			content = []byte(rewrite(string(content)))
			r.Argument = factory.Repoint(r.Argument, folder)
		}
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return r, err
		}
		if err := renameio.WriteFile(filepath.Join(folder, filepath.Base(f.Path)), content, 0o600); err != nil {
			return r, fmt.Errorf("store the request of %s: %w", r.ID, err)
		}
	}
	return r.Rewritten(rewrite), nil
}
