package sim

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A transition is one line of a factory recording.
type transition struct {
	Step   string
	Write  map[string]string
	Remove []string
	At     time.Time
	Error  string
}

// A bookmark is how far a replay has come.
type bookmark struct {
	Next  int
	Times map[string]string // what each recorded time has become
}

// replay returns the next move of a recorded run.
func (d *driver) replay(play Play) move {
	steps, err := readRecording(play.Recording, d.job)
	if err != nil {
		return move{step: "report", words: err.Error()}
	}
	path := d.home.mark("replay", d.job.repo, d.job.id)
	at := bookmark{Times: map[string]string{}}
	_ = readJSON(path, &at) // there is none before the first step
	run, err := d.job.load()

	var t transition
	if at.Next < len(steps) {
		t = steps[at.Next]
	}
	claim := strings.Contains(t.Step, " claim ")
	reclaim := claim && at.Next > 1
	switch gate := run.gateAt("pending"); {
	case t.Step == "" && err != nil:
		return move{step: "report", words: steps[len(steps)-1].Error}
	case t.Step == "" && gate != "" && run.Mode == "interactive":
		return present(gate)
	case t.Step == "" || reclaim && !d.launched:
		if run.Status == "running" && !run.final() {
			return move{step: "report", words: "I have nothing more to do."}
		}
		return d.report(run)
	case strings.HasPrefix(t.Step, "factory gate ") && gate != "" && run.Mode == "interactive" && d.answer == "" && !d.launched:
		return present(gate)
	}
	return move{step: t.Step, take: func() error {
		if claim || strings.HasPrefix(t.Step, "factory gate ") {
			d.launched, d.answer = false, ""
		}
		at.Next++
		return errors.Join(d.apply(t, at.Times), writeJSON(path, at))
	}}
}

// readRecording returns the transitions that changed one run's files, made over to j.
func readRecording(path string, j *job) ([]transition, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if first := regexp.MustCompile(`factory init (\S+)`).FindSubmatch(data); first != nil && !bytes.Contains(data, []byte("factory init "+j.id+" ")) {
		data = bytes.ReplaceAll(data, first[1], []byte(j.id))
	}
	foreign := func(path string) bool {
		return !filepath.IsLocal(path) || !slices.Contains(strings.Split(path, "/"), j.id)
	}
	var steps []transition
	for line := range bytes.Lines(data) {
		var t transition
		if err := json.Unmarshal(line, &t); err != nil {
			return nil, fmt.Errorf("read %s: %w", path, err)
		}
		maps.DeleteFunc(t.Write, func(path, _ string) bool { return foreign(path) })
		if t.Remove = slices.DeleteFunc(t.Remove, foreign); len(t.Write)+len(t.Remove) > 0 {
			steps = append(steps, t)
		}
	}
	if len(steps) == 0 {
		return nil, fmt.Errorf("%s records no run", path)
	}
	return steps, nil
}

func (d *driver) apply(t transition, times map[string]string) error {
	now := time.Now()
	retime := func(recorded string) string {
		if times[recorded] == "" {
			times[recorded] = stamp(now)
			if was, err := time.Parse(time.RFC3339, recorded); err == nil && t.At.Sub(was) > time.Minute {
				times[recorded] = stamp(now.Add(was.Sub(t.At))) // backdated on purpose
			}
		}
		return times[recorded]
	}
	instant, owner := regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`), regexp.MustCompile(`prime-agent:[\w-]+`)
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(t.Write)) { // which puts run.json after what it refers to
		text := owner.ReplaceAllLiteralString(instant.ReplaceAllStringFunc(t.Write[name], retime), d.owner())
		text = strings.ReplaceAll(text, `"/repo/`, `"`+d.job.repo+"/")
		if path := filepath.Join(d.job.repo, name); path == d.job.path("run.json") {
			var run manifest
			errs = append(errs, json.Unmarshal([]byte(text), &run))
			errs = append(errs, d.saveRun(t.Step, run.Status, text))
		} else {
			errs = append(errs, writeFile(path, text))
		}
	}
	for _, name := range t.Remove {
		errs = append(errs, os.RemoveAll(filepath.Join(d.job.repo, name)))
	}
	time.Sleep(time.Millisecond) // so that no two steps share a time
	return errors.Join(errs...)
}
