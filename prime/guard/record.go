package guard

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

const recordSuffix = ".json"

// A Dir is the directory that the service, the guard and the command line share. The package comment lists its files.
type Dir string

// At returns the guard's directory within a state directory.
func At(stateDir string) Dir { return Dir(filepath.Join(stateDir, "guard")) }

func (d Dir) path(elem ...string) string { return filepath.Join(string(d), filepath.Join(elem...)) }

// A Record has what is needed to enforce a run's caps, and to show and cancel the run without the journal. It holds no
// secret. A later version reads the records of an earlier one, so a field never changes its meaning.
type Record struct {
	Run          string      `json:"run"`
	AttemptStart time.Time   `json:"granted"` // The run's present attempt, and so its budget, began then.
	Opened       time.Time   `json:"opened"`  // The session was opened then, which tells it from the run's next one.
	Place        agent.Place `json:"place"`
	About        About       `json:"about"`
	Meter        run.Meter   `json:"meter"`
	// Left has the ids of the background commands that the driver no longer waits for. Their time is not the run's.
	Left []string `json:"left,omitempty"`
	// Early says that the run had no run.json yet, so its sandbox may be half made.
	Early bool `json:"early,omitempty"`

	Cursor agent.Transcript `json:"cursor"` // The session file had been read this far.
	Read   Moment           `json:"read"`   // Meter and Cursor were up to date at this moment.
}

// About describes a run to people, for when the journal cannot be read.
type About struct {
	Title     string        `json:"title"`
	Repo      string        `json:"repo"`
	RepoName  string        `json:"repo_name"`
	Base      string        `json:"base"`
	Mode      profiles.Mode `json:"mode"`
	FactoryID string        `json:"factory_id"`
	Checkout  string        `json:"checkout,omitempty"`
	Asker     run.Principal `json:"asker"`
}

// RecordOf returns the record of a run whose session is at that place.
func RecordOf(r run.Run, place agent.Place) Record {
	cursor := r.Session().Transcript
	cursor.LastText = ""
	cursor.LastError = ""
	return Record{
		Run: r.ID, AttemptStart: r.Spend.AttemptStart, Opened: r.Session().Opened,
		Place: place, Meter: r.Meter(), Left: r.Driver().Background.Left,
		Early: !r.IsRevision() && r.Build().Skill.Status == "",
		About: About{
			Title: r.FullTitle(), Repo: r.Repo, RepoName: r.RepoName, Base: r.Base,
			Mode: r.Profile.Mode, FactoryID: r.Build().FactoryID, Checkout: r.Build().Checkout, Asker: r.Asker(),
		},
		Cursor: cursor, Read: Moment{r.Session().Observed, r.Session().Uptime},
	}
}

// AsRun returns as much of the run as the record knows.
func (rec Record) AsRun() run.Run {
	about := rec.About
	session := run.Session{Opened: rec.Opened, ActiveID: rec.Place.ActiveID, Worker: rec.Place.Worker}
	common := run.Common{
		ID:       rec.Run,
		State:    run.Working,
		Launched: rec.Opened,
		Request: run.Request{
			Title: about.Title, Repo: about.Repo, RepoName: about.RepoName, Base: about.Base,
			Asked: rec.AttemptStart, Askers: []run.Principal{about.Asker},
		},
		Spend: run.Spend{AttemptStart: rec.AttemptStart, Used: rec.Meter.Used, Before: rec.Meter.Before},
	}
	if rec.Place.Confined {
		common.Confinement.Mode = run.Confined
	}
	common.Profile.Mode = about.Mode
	common.Profile.Budget = rec.Meter.Caps
	if rec.Place.External {
		common.Host.Socket = rec.Place.Socket
	} else {
		session.Socket = filepath.Base(rec.Place.Socket)
	}
	return run.Run{Common: common, Kind: run.Feature{
		Build: run.Build{
			FactoryID: about.FactoryID, Checkout: about.Checkout, Skill: factory.State{Detail: "its progress is not known"},
		},
		Driver: run.Driver{Link: run.Linked, Session: session},
	}}
}

// withoutSpend returns the record without the fields that change at every turn. A guard can read those by itself.
func (rec Record) withoutSpend() Record {
	rec.Meter.Used = run.Usage{}
	rec.Cursor = agent.Transcript{}
	rec.Read = Moment{}
	return rec
}

// Write replaces a record atomically. It does not sync the disk, since no session outlives a loss of power.
func (d Dir) Write(rec Record) error { return d.replace(rec.Run+recordSuffix, rec) }

func (d Dir) replace(name string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	if _, err := os.Stat(d.path(lockFile)); err != nil {
		_ = d.prepare() // If this fails, the write below fails too and reports it.
	}
	draft := d.path(strings.TrimSuffix(name, recordSuffix) + ".new")
	if err = os.WriteFile(draft, data, 0o600); err == nil {
		err = os.Rename(draft, d.path(name))
	}
	if err != nil {
		_ = os.Remove(draft) // The draft may never have been created.
		return fmt.Errorf("write the guard's record: %w", err)
	}
	return nil
}

func (d Dir) read(id string) (rec Record, err error) {
	data, err := os.ReadFile(d.path(id + recordSuffix))
	if err == nil {
		err = json.Unmarshal(data, &rec)
	}
	return rec, err
}

// runs returns the ids of the runs that have a record.
func (d Dir) runs() []string {
	var ids []string
	files, _ := os.ReadDir(string(d)) // The directory is absent until a service has run.
	for _, file := range files {
		if id, ok := strings.CutSuffix(file.Name(), recordSuffix); ok {
			ids = append(ids, id)
		}
	}
	return ids
}

// Records returns every record that can be read.
func (d Dir) Records() []Record {
	var records []Record
	for _, id := range d.runs() {
		if rec, err := d.read(id); err == nil {
			records = append(records, rec)
		}
	}
	return records
}
