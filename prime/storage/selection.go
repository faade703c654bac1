package storage

import (
	"strings"

	"feature-factory/prime/clone"
	"feature-factory/prime/redact"
	"feature-factory/prime/workspace"
)

// A DiffQuery says which part of a run's work is wanted.
type DiffQuery struct {
	Path      string   // a file or a folder, or else the end of a file's path; "" is all
	Limit     int      // bytes of the patch
	ReaderEnv []string // whose secrets are hidden too
}

// A Diff is a run's work, or the part of it that a [DiffQuery] has chosen.
type Diff struct {
	Source workspace.Source
	// Commit is the one whose changes it shows, at a gate that is approved by commit. Otherwise it is "".
	Commit string
	Files  clone.Files
	Totals clone.Totals
	// Unlisted counts the files that Files lacks. Only a diff that an earlier version has stored can lack any.
	Unlisted int
}

// A selection gathers and redacts the files that a query asks for.
type selection struct {
	path    string
	secrets redact.Secrets
	under   clone.Collector // the files at or under the path
	ending  clone.Collector // those whose path ends with it
}

func newSelection(q DiffQuery, secrets redact.Secrets) *selection {
	return &selection{
		path:    q.Path,
		secrets: secrets,
		under:   clone.Collector{Limit: q.Limit},
		ending:  clone.Collector{Limit: q.Limit},
	}
}

func (s *selection) add(f clone.File) {
	f.Path = s.secrets.HideTokens(f.Path)
	f.RenamedFrom = s.secrets.HideTokens(f.RenamedFrom)
	switch {
	case s.path == "" || strings.HasPrefix(f.Path+"/", s.path+"/"):
		s.under.Add(s.hidePatch(f))
	case strings.HasSuffix(f.Path, "/"+s.path):
		s.ending.Add(s.hidePatch(f))
	}
}

func (s *selection) hidePatch(f clone.File) clone.File {
	patch := s.secrets.HidePatch(f.Patch)
	// Each line from a file begins with +, - or a space, so this line is the redactor's.
	if strings.Contains(patch, "\n"+redact.Withheld+"\n") {
		f.Patch = ""
		f.Cut = false
		f.Withheld = true
		return f
	}
	f.Redacted = f.Redacted || patch != f.Patch
	f.Patch = patch
	return f
}

func (s *selection) diff(source workspace.Source) Diff {
	files := s.under.Files()
	if len(files) == 0 {
		files = s.ending.Files()
	}
	return Diff{Source: source, Files: files, Totals: files.Totals()}
}
