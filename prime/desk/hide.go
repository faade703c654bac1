package desk

import (
	"feature-factory/prime/agent"
	"feature-factory/prime/redact"
)

// A caller's environment never goes to another machine. These methods hide its secrets in what has come back from one.

// Hide hides the secrets of an environment in a reply's patch.
func (r *Reply) Hide(env []string) {
	if r.Work == nil || env == nil {
		return
	}
	secrets, files := redact.From(env), r.Work.Changes()
	for i := range files {
		hidden := secrets.HidePatch(files[i].Patch)
		files[i].Redacted = files[i].Redacted || hidden != files[i].Patch
		files[i].Patch = hidden
	}
	*r.Work = r.Work.With(files)
}

// Hide hides the secrets of an environment in a page of a transcript.
func (l *Log) Hide(env []string) { hideInEntries(l.Entries, env) }

// Hide hides the secrets of an environment in the end of a transcript.
func (d *Dossier) Hide(env []string) { hideInEntries(d.Transcript, env) }

func hideInEntries(entries []agent.Entry, env []string) {
	secrets := redact.From(env)
	for i := range entries {
		entries[i].Text = secrets.Hide(entries[i].Text)
	}
}
