package desk

import (
	"cmp"

	"feature-factory/prime/factory"
	"feature-factory/prime/redact"
	"feature-factory/prime/run"
)

// Public returns a function that makes text fit for a public page of the repository whose checkout is at root.
// r is the run that the text is about, or the zero Run. The function is safe for concurrent use.
//
// It hides each secret whose value is known, and each path in a place that the service knows on any machine.
// A path inside the run's work, or inside root, becomes the path relative to the repository.
// Other words that begin with a slash, such as /api/orders, are left alone.
func (d Desk) Public(root string, r run.Run) func(string) string {
	current := d.read.Settings.Current()
	work := append(d.workFolders(r), root)
	r.Repo = cmp.Or(r.Repo, root)

	secrets := d.read.Secrets.Known(r)
	for _, repo := range current.Repos {
		if repo.EnvFile != "" { // An unconfined run can read another repository's file.
			env, _ := current.ReadEnv(repo.EnvFile) // The values in a broken file are not known.
			secrets = secrets.With(redact.From(env))
		}
	}
	private := current.PrivatePlaces(r, d.read.Runs.CallerEnv(r.ID))
	if d.Pool != nil {
		private = append(private, d.Pool.PrivatePlaces()...)
	}
	paths := redact.NewPaths(factory.Getenv(current.Environ, "HOME"), work, private)
	return func(text string) string { return paths.Hide(secrets.Hide(text)) }
}

// workFolders returns the top level of each copy of the repository that a run works in.
func (d Desk) workFolders(r run.Run) []string {
	if r.ID == "" {
		return nil
	}
	own, _ := d.read.Dir.Work(r)
	if r.IsRevision() {
		return []string{r.Repo, own, d.read.Dir.WorkDir(r)}
	}
	folders := []string{r.Repo, own, r.Sandbox()}
	if root := r.FactoryRoot(); root != "" { // The run's text can name a sandbox that has been archived since.
		folders = append(folders, factory.SandboxPath(root, r.Build().FactoryID))
	}
	return folders
}
