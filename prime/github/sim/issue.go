package sim

type issue struct {
	id          int64
	number      int
	title, body string
}

// AddIssue opens an issue, which only GraphQL shows, and returns its number.
func (r *Repo) AddIssue(title, body string) int {
	defer r.lock()()
	i := issue{id: r.server.newID(), number: r.nextNumber(), title: title, body: body}
	r.issues = append(r.issues, i)
	return i.number
}

// nextNumber counts issues and pull requests together, as GitHub does.
func (r *Repo) nextNumber() int { return len(r.pulls) + len(r.issues) + 1 }
