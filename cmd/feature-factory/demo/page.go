package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/cmd/feature-factory/control"
	"feature-factory/cmd/feature-factory/web"
	"feature-factory/mesh/ask"
	"feature-factory/prime/desk"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/util/shell"
	"feature-factory/prime/util/sleep"
)

const (
	pageSlots    = 8 // Runs that wait for the visitor hold four of them.
	pageDailyCap = 100
	visitorsPart = 30 // The demo starts no more runs of its own once only this much of the cap is left.
	backlog      = 3  // This many runs are kept in the queue.
	ticksApart   = 8  // New runs are started this far apart, or they would all move in step.
)

// showPage serves the page of a service that is kept busy, until ctx is done.
func (s *scratch) showPage(ctx context.Context) error {
	if err := s.makeUpHistory(); err != nil {
		return err
	}
	socket, command, err := s.prepareCommandLine()
	if err != nil {
		return err
	}
	listener, err := control.Listen(socket)
	if err != nil {
		return err
	}
	defer listener.Close()
	server, err := web.Listen(web.Config{Client: func(desk.Verb) (*control.Client, error) {
		return &control.Client{Socket: socket, Version: s.Version, Dir: s.repo, Role: desk.Operator}, nil
	}})
	if err != nil {
		return err
	}
	fmt.Fprintf(s.out, `Real:      this program and its page, a scratch git repository, and each revision's tests and push.
Simulated: Prime Agent and its model, which builds the same files whatever is asked; GitHub and its checks.
           The past runs and all costs are made up, and links to pull requests lead nowhere.

%s

Answer the gates, or start a run. To give this demo commands, use this in place of feature-factory:

  %s list

Ctrl-C ends the demo and deletes the repository.
`, server.Link(), command)

	g, serving := errgroup.WithContext(ctx)
	g.Go(func() error { return control.Serve(serving, listener, func() desk.Desk { return s.desk }, s.Version) })
	g.Go(func() error { return server.Serve(serving) })
	g.Go(func() error { return s.keepBusy(serving) })
	if !s.NoOpen {
		if err := server.Open(serving); err != nil {
			fmt.Fprintf(s.out, "Open the link yourself: %v\n", err)
		}
	}
	err = g.Wait()
	if ctx.Err() != nil {
		return nil // Ctrl-C is how this demo ends.
	}
	return err
}

// prepareCommandLine writes a script that runs this program against the demo, and returns the socket at which that
// looks for the service. The script leaves the user's checkout and environment behind, so no simulated run gets those.
func (s *scratch) prepareCommandLine() (socket, script string, err error) {
	paths, err := config.Locate(func(name string) string { return map[string]string{"HOME": s.dir}[name] })
	if err != nil {
		return "", "", err
	}
	self, err := os.Executable()
	if err != nil {
		return "", "", err
	}
	var words []string
	for _, word := range append(s.environ(), self) {
		words = append(words, shell.Quote(word))
	}
	const format = "#!/bin/sh\ncd %s && exec env -i TERM=\"$TERM\" %s \"$@\"\n"
	text := fmt.Sprintf(format, shell.Quote(s.repo), strings.Join(words, " "))
	script = filepath.Join(s.dir, "feature-factory")
	return paths.Control(), script, errors.Join(paths.Prepare(), os.WriteFile(script, []byte(text), 0o700))
}

// setScene starts a run for each part, and returns how many gates of each run to approve.
func (s *scratch) setScene(ctx context.Context) (approvals map[string]int, err error) {
	// The simulator knows a run by the feature skill's id for it, so none may start before the script has them all.
	if err := s.supervisor.Commands.Pause(run.Principal{}, "to set the scene"); err != nil {
		return nil, err
	}
	script := sceneScript(s.Pace)
	approvals = map[string]int{}
	var last desk.View
	for i, p := range scene {
		if p.afterPrevious {
			p.options += " --after " + last.ID
		}
		if last, err = s.start(ctx, i, p.options, p.idea); err != nil {
			return nil, err
		}
		approvals[last.ID] = p.approvals
		script.Plays[last.FactoryID] = p.play(s.Pace)
		script.Plays["feature/"+last.FactoryID] = p.play(s.Pace) // The simulator knows its revisions by their branch.
	}
	if err := s.prime.SetScript(script); err != nil {
		return nil, err
	}
	_, err = s.desk.Do(ctx, desk.Caller{Role: desk.Operator}, desk.Command{Verb: desk.Resume, All: true})
	return approvals, err
}

// keepBusy sets the scene, and then asks for another run whenever the queue is short and the daily cap has room.
func (s *scratch) keepBusy(ctx context.Context) error {
	approvals, err := s.setScene(ctx)
	if err != nil {
		return err
	}
	started := 0
	for tick := 1; ; tick++ {
		if err := s.approveScripted(ctx, approvals); err != nil {
			return err
		}
		load := s.desk.Load()
		hasRoom := load.DayCost < pageDailyCap-visitorsPart
		if hasRoom && load.Queued < backlog && tick%ticksApart == 0 {
			if _, err := s.start(ctx, started, "--again", ideas[started%len(ideas)]); err != nil && !refusal.Is(err) {
				return err
			}
			started++
		}
		if err := sleep.For(ctx, max(s.Pace, 50*time.Millisecond)); err != nil {
			return err
		}
	}
}

// approveScripted approves the open gates that come before the one which is left to the visitor.
func (s *scratch) approveScripted(ctx context.Context, approvals map[string]int) error {
	for _, r := range s.desk.Waiting() {
		if r.Wait.Seq > approvals[r.ID] {
			continue
		}
		_, err := s.desk.Do(ctx, desk.Caller{Role: desk.Operator}, desk.Command{Verb: desk.Approve, Run: r.ID, Seq: r.Wait.Seq})
		if err != nil && !refusal.Is(err) { // It is refused if the visitor has been quicker.
			return err
		}
	}
	return nil
}

// start asks for the nth run.
func (s *scratch) start(ctx context.Context, n int, options, idea string) (desk.View, error) {
	c := ask.ReadRequest(fmt.Sprintf("--max-cost 12 --timeout 10m %s %s", options, idea), run.Options{}).Command
	reply, err := s.desk.Do(ctx, desk.Caller{Principal: askers[n%len(askers)], Role: desk.Operator, Dir: s.repo}, c)
	if err != nil {
		return desk.View{}, err
	}
	return reply.Runs[0], nil
}
