package journal

import (
	"database/sql"
	"strings"

	"feature-factory/prime/run"
)

// Add stores a new run. A key, if given, records that the command with that key made it.
func (j *Journal) Add(r run.Run, key string) error {
	return j.changeRuns(func(exec execFunc) { add(exec, r, key) })
}

// Replace is Add for a run that takes another's place. Both are stored, or neither.
func (j *Journal) Replace(old, fresh run.Run, key string) error {
	return j.changeRuns(func(exec execFunc) {
		update(exec, old)
		add(exec, fresh, key)
	})
}

func add(exec execFunc, r run.Run, key string) {
	insert(exec, r)
	markChanged(exec, r.ID)
	addCommand(exec, key, r.ID)
}

// insert stores a run that the journal does not have.
func insert(exec execFunc, r run.Run) {
	exec(`INSERT INTO runs (id, kind, parent, repo, repo_name, asked,
			asker, work, factory_id, state, outcome, ended, cost, unpriced, pull, run)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		append([]any{r.ID, r.KindName(), r.Parent(), r.Repo, r.RepoName, r.Asked.Unix()}, changing(r)...)...)
	addRecord(exec, r)
	exec(`INSERT INTO requests VALUES (?, ?, ?)`, r.ID, r.Text, r.Argument)
	exec(`INSERT OR IGNORE INTO repos VALUES (?)`, r.Repo)
	for _, who := range r.Askers {
		addAsker(exec, r.ID, who)
	}
}

// Save stores a change of a run, and appends its events. A key, if given, records
// that the command with that key has been carried out on this run.
func (j *Journal) Save(r run.Run, events []run.Event, key string) error {
	return j.changeRuns(func(exec execFunc) {
		update(exec, r)
		if r.State == run.Queued || r.State == run.Following { // It may have been revived by someone new.
			addAsker(exec, r.ID, r.Asker())
		}
		addEvents(exec, r.ID, events)
		addCommand(exec, key, r.ID)
	})
}

func update(exec execFunc, r run.Run) {
	addSpend(exec, "spend", r)
	replace(exec, r)
	markChanged(exec, r.ID)
}

func replace(exec execFunc, r run.Run) {
	exec(`UPDATE runs
		SET asker = ?, work = ?, factory_id = ?, state = ?, outcome = ?, ended = ?, cost = ?, unpriced = ?, pull = ?, run = ?
		WHERE id = ?`, append(changing(r), r.ID)...)
	storeRecord(exec, r)
}

// changing returns the columns that can change in a run's life.
func changing(r run.Run) []any {
	var outcome run.Outcome
	var ended sql.NullInt64
	if r.State == run.Ended {
		outcome = r.End.Outcome
		ended = sql.NullInt64{Int64: r.End.At.UnixNano(), Valid: true}
	}
	return []any{
		r.Asker().String(), r.Work, r.Build().FactoryID, r.State, outcome, ended,
		r.Spend.Used.Cost, r.Spend.Used.Unpriced, strings.TrimRight(r.PullRef().URL, "/"), asJSON{r},
	}
}

func addAsker(exec execFunc, id string, who run.Principal) {
	exec(`INSERT OR IGNORE INTO askers VALUES (?, ?, ?, ?)`, id, who.Name, who.Circle, who.ID)
}

// runs returns the runs that the rest of a query selects, without their requests' texts.
func (j *Journal) runs(rest string, args ...any) ([]run.Run, error) {
	return scanAll(j, func(rows *sql.Rows) (r run.Run, err error) {
		var data sql.RawBytes
		if err = rows.Scan(&data); err == nil {
			err = r.UnmarshalJSON(data) // json.Unmarshal would first scan the text twice more.
		}
		return r, err
	}, `SELECT run FROM runs `+rest, args...)
}

// WithText returns r with the texts of its request, which no other query reads.
func (j *Journal) WithText(r run.Run) (run.Run, error) {
	type texts struct{ text, argument string }
	found, err := first(scanAll(j, func(rows *sql.Rows) (t texts, err error) {
		err = rows.Scan(&t.text, &t.argument)
		return t, err
	}, `SELECT text, argument FROM requests WHERE run = ?`, r.ID))
	r.Text = found.text
	r.Argument = found.argument
	return r, err
}

// Run returns the run with that id.
func (j *Journal) Run(id string) (run.Run, error) { return first(j.runs(`WHERE id = ?`, id)) }

// ByWork returns the newest run of the work that has those names.
func (j *Journal) ByWork(names ...string) (run.Run, error) {
	return first(j.runs(`WHERE work IN (SELECT value FROM json_each(?)) ORDER BY runs.rowid DESC LIMIT 1`, asJSON{names}))
}

// Superseded reports whether another run of an ended one's work is live, or has ended since.
// If that cannot be read it reports false, so that the run is not passed over.
func (j *Journal) Superseded(r run.Run) bool {
	const query = `SELECT 1 FROM runs WHERE work = ? AND (ended IS NULL OR ended > ?) LIMIT 1`
	return r.Work != "" && j.queryJSON(new(int), query, r.Work, r.End.At.UnixNano()) == nil
}

// ByFactoryID returns the newest run with that factory id in each checkout.
func (j *Journal) ByFactoryID(id string) ([]run.Run, error) {
	return j.runs(`WHERE runs.rowid IN (
			SELECT max(rowid) FROM runs INDEXED BY runs_by_factory_id WHERE factory_id = ? GROUP BY repo)
		ORDER BY runs.rowid DESC`, id)
}

// AllByFactoryID returns every run with that factory id, newest first.
func (j *Journal) AllByFactoryID(id string) ([]run.Run, error) {
	return j.runs(`WHERE factory_id = ? AND factory_id != '' ORDER BY runs.rowid DESC`, id)
}

// ByPull returns the newest run in each checkout that has opened the pull request
// with that URL, in any letter case. A revision opens none.
func (j *Journal) ByPull(link string) ([]run.Run, error) {
	return j.runs(`WHERE runs.rowid IN (
		SELECT max(rowid) FROM runs INDEXED BY runs_by_pull WHERE pull = ? AND pull != '' AND parent = '' GROUP BY repo)`, link)
}

// Children returns the runs that have that parent, oldest first.
func (j *Journal) Children(id string) ([]run.Run, error) {
	return j.runs(`WHERE parent = ? AND parent != '' ORDER BY runs.rowid`, id)
}

// Live returns the runs that have not ended.
func (j *Journal) Live() ([]run.Run, error) { return j.runs(`WHERE ended IS NULL`) }

// Repos returns every repository that has had a run.
func (j *Journal) Repos() ([]string, error) {
	return queryAll[string](j, `SELECT json_quote(path) FROM repos`)
}
