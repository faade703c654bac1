package peer

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"feature-factory/mesh/ask"
	"feature-factory/mesh/repowire"
	"feature-factory/prime/desk"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// A service hears every broadcast on the mesh, from senders that nobody has
// verified, so what broadcasts can start is capped.
const (
	broadcastWindow  = time.Hour
	broadcastStarts  = 6
	broadcastSetting = "mesh.broadcasts"
)

// A Trigger starts a run from a broadcast that matches its pattern.
type Trigger struct {
	Pattern *regexp.Regexp
	// Request may begin with options, and may use the pattern's groups as $1 or ${name}.
	Request string
	Repo    string
	Profile string
}

// read returns the start that a broadcast comes to, or its refusal, and false if the broadcast does not match.
func (t Trigger) read(text string) (ask.Reading, bool) {
	match := t.Pattern.FindStringSubmatchIndex(text)
	if match == nil {
		return ask.Reading{}, false
	}
	return ask.ReadTemplate(t.Request, run.Options{Repo: t.Repo, Profile: t.Profile}, func(template string) string {
		return string(t.Pattern.ExpandString(nil, template, text, match))
	}), true
}

// A broadcastStart records a run that a broadcast asked for.
type broadcastStart struct {
	Work string    `json:"work"`
	At   time.Time `json:"at"`
}

// receiveBroadcast puts a broadcast that is meant for us in the inbox, and ignores any other.
func (p *peer) receiveBroadcast(m repowire.Message) {
	brokenSettings := p.desk.Refresh()
	message := ask.Read(m.Text, p.desk.Name)
	reading := message.Reading
	meant := message.Addressed
	if !message.Addressed {
		reading, meant = p.triggered(m.Text)
	}
	needsNoAnswer := slices.Contains([]ask.RemarkKind{ask.Thanks, ask.Nod, ask.Echo}, reading.Remark.Kind)
	if !meant || needsNoAnswer {
		return
	}

	// The sender is checked here already, so that a stranger's broadcasts do not use up the hour's limit.
	who, err := p.client.Asker(p.ctx, m)
	if err != nil {
		who = repowire.Peer{Name: m.From}
	}
	allowed := p.desk.CurrentAccess().Allows(senderOf(who).Principal)
	if isFactory(who) || !message.Addressed && !allowed {
		return
	}

	startsWork := allowed && (reading.Command.Verb.Awaited() || reading.Command.Verb == desk.Resume)
	if startsWork && brokenSettings != nil { // It is not counted, so it can be sent again once the settings are mended.
		reading = refusef("%v", brokenSettings)
	} else if startsWork {
		err := p.countBroadcastStart(reading.Command, m.Sent)
		if err != nil && !message.Addressed {
			p.Log.Info("ignored a broadcast", "from", who.Name, "cause", err)
			return
		}
		if err != nil {
			reading = refusef("%v", err)
		}
	}
	m.Text = ""
	in := &inbound{ID: fmt.Sprint("broadcast-", m.Sent.UnixNano()), Message: m, Prepared: &prepared{reading}}
	_ = p.add(in, ask.Message{Reading: reading}) // A failure has been logged, and a broadcast has no receipt.
}

// triggered returns the reading of the first trigger that matches a broadcast, and false if none does.
func (p *peer) triggered(text string) (ask.Reading, bool) {
	// A run's id shows that a copy of this program wrote the text, whoever has passed it on.
	if slices.ContainsFunc(strings.FieldsFunc(text, outsideID), run.IsID) {
		return ask.Reading{}, false
	}
	text = strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))
	for _, trigger := range p.Policy().Triggers {
		if reading, ok := trigger.read(text); ok {
			return reading, true
		}
	}
	return ask.Reading{}, false
}

// outsideID reports whether r cannot be part of a run's id.
func outsideID(r rune) bool { return r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') }

// countBroadcastStart counts a start against the hour's limit. It refuses one that
// is over the limit, or that repeats a recent one.
func (p *peer) countBroadcastStart(c desk.Command, now time.Time) error {
	// The word "run" is counted when it is carried out, and any other broadcast when it arrives, so calls may overlap.
	p.mu.Lock()
	defer p.mu.Unlock()
	var recent []broadcastStart
	if err := p.Store.Setting(broadcastSetting, &recent); err != nil {
		return err
	}
	recent = slices.DeleteFunc(recent, func(s broadcastStart) bool { return now.Sub(s.At) > broadcastWindow })
	work := fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, c.Verb, c.Options, c.References, c.Run, c.Text)))
	if slices.ContainsFunc(recent, func(s broadcastStart) bool { return s.Work == work }) {
		return refusal.New("a broadcast has asked for the same within the hour").Then("To get its result, send it as an ask.")
	}
	for range max(len(c.References), 1) {
		recent = append(recent, broadcastStart{work, now})
	}
	if len(recent) > broadcastStarts {
		return refusal.New("broadcasts may start %d runs an hour", broadcastStarts).Then("Send it as an ask.")
	}
	return p.Store.SetSetting(broadcastSetting, recent)
}
