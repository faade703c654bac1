package run

import (
	"encoding/json"
	"fmt"
)

// stored is the JSON form of a run, which is what the journal keeps. Exactly one of its kinds is set.
type stored struct {
	*Common
	Feature  *Feature  `json:"feature,omitempty"`
	Revision *Revision `json:"revision,omitempty"`
	Follower *Follower `json:"follower,omitempty"`
}

// MarshalJSON writes the run's kind under a key that names it.
func (r Run) MarshalJSON() ([]byte, error) {
	form := stored{Common: &r.Common}
	switch kind := r.kind().(type) {
	case Feature:
		form.Feature = &kind
	case Revision:
		form.Revision = &kind
	case Follower:
		form.Follower = &kind
	default:
		return nil, fmt.Errorf("run %s has a %T for its kind", r.ID, kind)
	}
	return json.Marshal(form)
}

// UnmarshalJSON reads what MarshalJSON wrote. It fails for a run of no kind, or of several.
func (r *Run) UnmarshalJSON(data []byte) error {
	*r = Run{}
	form := stored{Common: &r.Common}
	if err := json.Unmarshal(data, &form); err != nil {
		return err
	}
	var kinds []Kind
	if form.Feature != nil {
		kinds = append(kinds, *form.Feature)
	}
	if form.Revision != nil {
		kinds = append(kinds, *form.Revision)
	}
	if form.Follower != nil {
		kinds = append(kinds, *form.Follower)
	}
	if len(kinds) != 1 {
		return fmt.Errorf("run %s is stored with %d kinds, and must have one", r.ID, len(kinds))
	}
	r.Kind = kinds[0]
	return nil
}
