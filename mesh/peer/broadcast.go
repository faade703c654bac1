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
	Request string // may begin with options, and use the pattern's groups as $1 or ${name}
	Repo    string
	Profile string
}

// command returns the command for a broadcast, and false if it does not match.
func (t Trigger) command(text string) (desk.Command, bool) {
	match := t.Pattern.FindStringSubmatchIndex(text)
	if match == nil {
		return desk.Command{}, false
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

// hear opens a thread for a broadcast that is meant for us, and ignores any other.
func (p *peer) hear(m repowire.Message) {
	broken := p.desk.Refresh()
	command := ask.Read(m.Text, p.desk.Name)
	addressed := ask.Unwrap(m.Text, p.desk.Name).Addressed
	meant := addressed
	// A run's id shows that the text is some factory's, whoever has passed it on.
	if !addressed && !slices.ContainsFunc(strings.FieldsFunc(m.Text, outsideID), run.IsID) {
		for _, trigger := range p.Policy().Triggers {
			if triggered, ok := trigger.command(strings.TrimSpace(strings.ReplaceAll(m.Text, "\r\n", "\n"))); ok {
				command, meant = triggered, true
				break
			}
		}
	}
	if !meant || slices.Contains([]desk.FindingKind{desk.Thanks, desk.Nod, desk.Echo}, command.Finding.Kind) {
		return
	}
	// Asked here, so that a stranger's broadcasts use up nobody else's share.
	who, err := p.client.Asker(p.ctx, m)
	if err != nil {
		who = repowire.Peer{Name: m.From}
	}
	allowed := p.desk.CurrentAccess().Allows(partyOf(who))
	if isFactory(who) || !addressed && !allowed {
		return
	}
	if (command.Verb.Awaited() || command.Verb == desk.Resume) && allowed {
		if broken != nil { // not rationed, so that it can be sent again once the settings are mended
			command = garbled("%v", broken)
		} else if err := p.ration(command, m.Sent); err != nil && !addressed {
			p.Log.Info("ignored a broadcast", "from", who.Name, "cause", err)
			return
		} else if err != nil {
			command = garbled("%v", err)
		}
	}
	m.Text = ""
	_ = p.open(&thread{ID: fmt.Sprint("broadcast-", m.Sent.UnixNano()), Message: m, Prepared: &command}) // open has logged it, and a broadcast has no receipt
}

// outsideID reports whether r can be no part of a run's id.
func outsideID(r rune) bool { return r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') }

// ration counts a start against the limit, and refuses one that is over it or repeats a recent one.
func (p *peer) ration(command desk.Command, now time.Time) error {
	p.mu.Lock() // the word "run" is rationed when it is carried out, and any other broadcast when it is heard
	defer p.mu.Unlock()
	var recent []broadcastStart
	if err := p.journal.Setting(broadcastSetting, &recent); err != nil {
		return err
	}
	recent = slices.DeleteFunc(recent, func(s broadcastStart) bool { return now.Sub(s.At) > broadcastWindow })
	work := fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, command.Verb, command.Options, command.References, command.Run, command.Text)))
	if slices.ContainsFunc(recent, func(s broadcastStart) bool { return s.Work == work }) {
		return refusal.New("a broadcast has asked for the same within the hour").Then("To get its result, send it as an ask.")
	}
	for range max(len(command.References), 1) {
		recent = append(recent, broadcastStart{work, now})
	}
	if len(recent) > broadcastStarts {
		return refusal.New("broadcasts may start %d runs an hour", broadcastStarts).Then("Send it as an ask.")
	}
	return p.journal.SetSetting(broadcastSetting, recent)
}
