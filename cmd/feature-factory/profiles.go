package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"feature-factory/cmd/feature-factory/screen"
	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	"feature-factory/profiles"
)

// A profileView is a run profile as --json gives it.
type profileView struct {
	Name       string        `json:"name"`
	Mode       profiles.Mode `json:"mode"`
	MaxRetries int           `json:"max_retries,omitempty"`
	Budget     desk.Amounts  `json:"budget"`
	Model      string        `json:"model,omitempty"`
	Thinking   string        `json:"thinking,omitempty"`
	Needs      []string      `json:"needs,omitempty"` // the tags that its machine must have

	Until         profiles.Until `json:"until"`
	Reviewer      string         `json:"reviewer,omitempty"`
	Stack         bool           `json:"stack,omitempty"`
	MaxRounds     int            `json:"max_rounds"`
	ChecksSeconds int            `json:"checks_timeout_seconds"`
	ReviewSeconds int            `json:"review_timeout_seconds"`
}

// A profilesReport is all that profiles --json prints.
type profilesReport struct {
	Profiles []profileView `json:"profiles"`
	profiles.Roster
}

func profilesCommand() command {
	return command{
		name:     "profiles",
		usage:    "[--repo PATH] [--json]",
		summary:  "Show the profiles: the modes, caps and models that runs can have",
		examples: []string{"profiles", "profiles --repo ~/src/shop --json"},
		setup: func(flags *pflag.FlagSet) action {
			repo := flags.String("repo", "", "for the repository at `PATH`, or configured under that name (default: this one)")
			asJSON := jsonFlag(flags)
			return withoutArguments("; name a repository with --repo", func(_ context.Context, a *app) error {
				s, err := loadSettings()
				if err != nil {
					return err
				}
				roster, err := s.roster(*repo)
				if err != nil {
					return err
				}
				if *asJSON {
					return a.printJSON(profilesReport{Profiles: s.profileViews(), Roster: roster})
				}
				out := screen.New(a.stdout)
				if s.Pool.IsMember() {
					out.Print("In a pool, only the front's profiles and daily caps count. Run this there to see them.\n")
				}
				printProfiles(out, s.profileViews())
				out.Print("\n" + s.sharedLimits())
				printFollowing(out, s.profileViews())
				printRoster(out, roster)
				return nil
			})
		},
	}
}

func (s fileSettings) profileViews() (views []profileView) {
	for _, name := range slices.Sorted(maps.Keys(s.Profiles)) {
		p := s.Profiles[name]
		follow := p.Follow.Complete()
		views = append(views, profileView{
			Name:          name,
			Mode:          p.Mode,
			MaxRetries:    p.MaxRetries,
			Budget:        desk.AmountsOf(p.Budget),
			Model:         p.Model,
			Thinking:      p.Thinking,
			Needs:         strings.FieldsFunc(p.Needs, func(r rune) bool { return r == ',' }),
			Until:         follow.Until,
			Stack:         p.Stack == profiles.On,
			Reviewer:      follow.Reviewer,
			MaxRounds:     follow.Rounds,
			ChecksSeconds: int(follow.ChecksTimeout.Seconds()),
			ReviewSeconds: int(follow.ReviewTimeout.Seconds()),
		})
	}
	return views
}

// roster returns the specialists of a run in the named repository: the models to which its driver
// hands parts of the work. Outside any repository, and with none named, only the user's own file counts.
func (s fileSettings) roster(name string) (profiles.Roster, error) {
	path := name
	uncloned := false
	for _, repo := range s.forRuns().Repos {
		if repo.Name == name {
			path = repo.Path
			_, err := os.Stat(path)
			uncloned = repo.URL != "" && err != nil
		}
	}
	root, err := factory.Root(absolute(path))
	if uncloned {
		root = ""
	} else if err != nil && name != "" {
		return profiles.Roster{}, err
	}
	home := os.Getenv("HOME")
	var skill string // If it stays empty, Specialists looks where Prime does.
	if len(s.Skills) > 0 {
		if found := profiles.FindSkills(root, home, s.Skills); len(found) > 0 {
			skill = found[0]
		}
	}
	roster := profiles.Specialists(root, home, skill)
	if uncloned {
		roster.Notes = append(roster.Notes, name+" is yet to be cloned, so a profile file of its own is not counted")
	}
	return roster, nil
}

// sharedLimits words the limits that hold for all runs together, whatever their profiles.
func (s fileSettings) sharedLimits() string {
	daily := "with no daily cap on cost"
	if s.MaxDailyCost > 0 {
		daily = "and up to " + wording.Dollars(s.MaxDailyCost) + " in any 24 hours"
	}
	if s.Pool.URL != "" {
		return fmt.Sprintf("All runs together: %d at a time on this machine, %s for the whole pool", s.MaxRuns, daily)
	}
	return fmt.Sprintf("All runs together: %d at a time, %s", s.MaxRuns, daily)
}

func printProfiles(s *screen.Screen, views []profileView) {
	var rows [][]string
	for _, p := range views {
		cost := "none"
		if p.Budget.Cost > 0 {
			cost = wording.Dollars(p.Budget.Cost)
		}
		retries := "-"
		if p.MaxRetries > 0 {
			retries = fmt.Sprint(p.MaxRetries)
		}
		rows = append(rows, []string{
			p.Name,
			string(p.Mode),
			wording.Span(p.Budget.Time()),
			fmt.Sprint(p.Budget.Turns),
			fmt.Sprint(p.Budget.Continuations),
			wording.Count(p.Budget.Tokens),
			cost,
			retries,
			cmp.Or(screen.Line(p.Model+" "+p.Thinking), "Prime's own"),
		})
	}
	s.Table([]string{"PROFILE", "MODE", "TIME", "TURNS", "CONTINUATIONS", "TOKENS", "COST", "RETRIES", "MODEL"}, rows)
	for _, p := range views {
		if len(p.Needs) > 0 {
			s.Print(p.Name + " needs a machine with the tags: " + strings.Join(p.Needs, ", "))
		}
	}
}

func printFollowing(s *screen.Screen, views []profileView) {
	span := func(seconds int) string { return wording.Span(time.Duration(seconds) * time.Second) }
	s.Print("\nOnce there is a pull request")
	var rows [][]string
	for _, p := range views {
		rows = append(rows, []string{
			p.Name,
			string(p.Until),
			cmp.Or(screen.Line(p.Reviewer), "-"),
			fmt.Sprint(p.MaxRounds),
			span(p.ChecksSeconds),
			span(p.ReviewSeconds),
			map[bool]string{true: "yes", false: "no"}[p.Stack],
		})
	}
	s.Table([]string{"PROFILE", "UNTIL", "REVIEWER", "ROUNDS", "CHECKS TIMEOUT", "REVIEW TIMEOUT", "STACK"}, rows)
}

func printRoster(s *screen.Screen, r profiles.Roster) {
	source := "there is no .prime/agent/feature-factory.json to choose them"
	if r.File != "" {
		source = "chosen by " + wording.Plain(r.File)
	}
	s.Print("\nSpecialists, the models to which the feature skill hands parts of the work; " + source)
	var rows [][]string
	for _, sp := range r.Specialists {
		row := []string{
			sp.Name,
			cmp.Or(sp.Model, "Prime's own"),
			cmp.Or(sp.ModelFrom, "-"),
			cmp.Or(sp.Thinking, "the driver's"),
			cmp.Or(sp.ThinkingFrom, "-"),
		}
		for i := range row {
			row[i] = screen.Line(row[i])
		}
		rows = append(rows, row)
	}
	s.Table([]string{"SPECIALIST", "MODEL", "MODEL FROM", "THINKING", "THINKING FROM"}, rows)
	for _, note := range r.Notes {
		s.Print("note: " + screen.Line(note))
	}
}
