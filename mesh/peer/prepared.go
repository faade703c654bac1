package peer

import (
	"cmp"
	"encoding/json"

	"feature-factory/mesh/ask"
	"feature-factory/prime/desk"
)

// A prepared is a reading as the inbox stores it.
type prepared struct{ ask.Reading }

// UnmarshalJSON also reads the form in which journals up to version 3 stored a reading: always
// as a command, with the verb "nothing" for a remark and "refused" for a refusal.
func (p *prepared) UnmarshalJSON(data []byte) error {
	var old struct {
		desk.Command
		Finding ask.Remark
		Why     string
	}
	if err := json.Unmarshal(data, &old); err != nil {
		return err
	}
	switch old.Verb {
	case "":
		return json.Unmarshal(data, &p.Reading)
	case "refused":
		p.Refusal = old.Why
	case "nothing":
		p.Remark = old.Finding
		p.Remark.Kind = cmp.Or(old.Finding.Kind, ask.Unsure)
		p.Remark.Run = old.Run
		p.Remark.All = old.All
		p.Remark.Gate = old.Gate
		p.Remark.Text = old.Text
		p.Remark.Options = old.Options
	default:
		p.Command = old.Command
	}
	return nil
}
