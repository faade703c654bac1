package supervisor

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"feature-factory/prime/redact"
)

// fingerprintFile is never deleted, since a run's work can be shown for as long as
// its branch is there. Each line is a JSON list, and lines are only ever added.
func (s *Supervisor) fingerprintFile(id string) string {
	return filepath.Join(s.Dir(id), "fingerprints.jsonl")
}

// fingerprints returns those of every secret that a run or one of its revisions was given.
func (s *Supervisor) fingerprints(id string) []redact.Fingerprint {
	data, _ := os.ReadFile(s.fingerprintFile(id)) // absent until the run is opened
	var all []redact.Fingerprint
	for line := range bytes.Lines(data) {
		var some []redact.Fingerprint
		if json.Unmarshal(line, &some) == nil { // a crash may have cut one short, before its driver was prompted
			all = append(all, some...)
		}
	}
	return all
}

// keepFingerprints adds to a run's fingerprints, so that they outlast a power cut.
func (s *Supervisor) keepFingerprints(id string, given []redact.Fingerprint) error {
	kept := s.fingerprints(id)
	given = slices.DeleteFunc(given, func(f redact.Fingerprint) bool { return slices.Contains(kept, f) })
	if len(given) == 0 {
		return nil
	}
	line, err := json.Marshal(given)
	if err := errors.Join(err, os.MkdirAll(s.Dir(id), 0o700)); err != nil {
		return err
	}
	f, err := os.OpenFile(s.fingerprintFile(id), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString("\n" + string(line)) // the line feed ends any line that was cut short
	return errors.Join(err, f.Sync(), f.Close())
}
