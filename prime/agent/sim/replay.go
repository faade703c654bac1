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
	Times map[string]string // It maps each recorded time to the one that replaces it.
}

// replay returns the next move of a recorded run.
func (d *driver) replay(play Play) move {
	steps, err := readRecording(play.Recording, d.task)
	if err != nil {
		return move{step: "report", words: err.Error()}
	}
	path := d.home.mark("replay", d.task.repo, d.task.id)
	at := bookmark{Times: map[string]string{}}
	_ = readJSON(path, &at) // There is no bookmark before the first step.
	run, err := d.task.load()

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
			d.launched = false
			d.answer = ""
		}
		at.Next++
		return errors.Join(d.apply(t, at.Times), writeJSON(path, at))
	}}
}

// readRecording returns the transitions that changed one run's files, with the run's id replaced by tk's.
func readRecording(path string, tk *task) ([]transition, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	first := regexp.MustCompile(`factory init (\S+)`).FindSubmatch(data)
	if first != nil && !bytes.Contains(data, []byte("factory init "+tk.id+" ")) {
		data = bytes.ReplaceAll(data, first[1], []byte(tk.id))
	}
	foreign := func(path string) bool {
		return !filepath.IsLocal(path) || !slices.Contains(strings.Split(path, "/"), tk.id)
	}
	var steps []transition
	for line := range bytes.Lines(data) {
		var t transition
		if err := json.Unmarshal(line, &t); err != nil {
			return nil, fmt.Errorf("read %s: %w", path, err)
		}
		maps.DeleteFunc(t.Write, func(path, _ string) bool { return foreign(path) })
		t.Remove = slices.DeleteFunc(t.Remove, foreign)
		if len(t.Write)+len(t.Remove) > 0 {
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
				times[recorded] = stamp(now.Add(was.Sub(t.At))) // The recording has backdated this time on purpose.
			}
		}
		return times[recorded]
	}
	instant := regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`)
	owner := regexp.MustCompile(`prime-agent:[\w-]+`)
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(t.Write)) { // Sorting puts run.json after the files that it refers to.
		text := owner.ReplaceAllLiteralString(instant.ReplaceAllStringFunc(t.Write[name], retime), d.owner())
		text = strings.ReplaceAll(text, `"/repo/`, `"`+d.task.repo+"/")
		if path := filepath.Join(d.task.repo, name); path == d.task.path("run.json") {
			var run manifest
			errs = append(errs, json.Unmarshal([]byte(text), &run))
			errs = append(errs, d.saveRun(t.Step, run.Status, text))
		} else {
			errs = append(errs, writeFile(path, text))
		}
	}
	for _, name := range t.Remove {
		errs = append(errs, os.RemoveAll(filepath.Join(d.task.repo, name)))
	}
	time.Sleep(time.Millisecond) // This keeps two steps from sharing a time.
	return errors.Join(errs...)
}
