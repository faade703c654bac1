package control

import (
	"context"
	"os"
	"time"

	"feature-factory/prime/admission"
	"feature-factory/prime/desk"
	"feature-factory/prime/queue"
	"feature-factory/prime/settings"
	"feature-factory/prime/storage"
)

// Info describes a running service.
type Info struct {
	PID   int
	Name  string
	Repos []settings.Repo
	Load  queue.Load

	Pooled bool // It is one machine of a pool.
}

type waitArgs struct {
	Run    string
	Cursor int64
	Limit  time.Duration
}

type artifactArgs struct{ Run, Name string }

// These are the service's ends of the calls. Each must be listed in deskMethods.
var (
	doMethod        = newMethod("/do", desk.Desk.Do).forFront(aboutCommand)
	launchMethod    = newMethod("/launch", desk.Desk.Launch)
	previewMethod   = newMethod("/preview", desk.Desk.Preview).forFront(func(desk.Command) subject { return aboutRun("") })
	sandboxesMethod = newMethod("/sandboxes", desk.Desk.SandboxesOf)
	logMethod       = briefMethod("/log", desk.Desk.Log).forFront(func(r desk.LogRequest) subject { return aboutFiles(r.Run) })
	overviewMethod  = briefMethod("/overview", desk.Desk.Overview).
			forFront(func(desk.OverviewRequest) subject { return aboutRun("") })
	dossierMethod = briefMethod("/dossier", desk.Desk.Dossier).forFront(aboutRun)

	waitMethod = newMethod("/wait", func(d desk.Desk, ctx context.Context, c desk.Caller, a waitArgs) (desk.Update, error) {
		ctx, cancel := context.WithTimeout(ctx, a.Limit)
		defer cancel()
		return d.Wait(ctx, c, a.Run, a.Cursor)
	}).forFront(func(a waitArgs) subject { return aboutRun(a.Run) })
	reportMethod = briefMethod("/report", func(d desk.Desk, c desk.Caller, name string) (desk.Report, error) {
		r, err := d.Find(c, name)
		if err != nil {
			return desk.Report{}, err
		}
		return d.Report(r)
	}).forFront(aboutRun)
	artifactMethod = briefMethod("/artifact", func(d desk.Desk, c desk.Caller, a artifactArgs) (string, error) {
		r, err := d.Find(c, a.Run)
		if err != nil {
			return "", err
		}
		return d.Artifact(r, a.Name)
	}).forFront(func(a artifactArgs) subject { return aboutFiles(a.Run) })
	serveMethod = briefMethod("/serve", func(d desk.Desk, c desk.Caller, repos []settings.Repo) (struct{}, error) {
		return struct{}{}, d.Offer(c, repos)
	})
	// infoMethod is answered across versions, so that any client can find a service to stop it.
	infoMethod = briefMethod("/info", func(d desk.Desk, _ desk.Caller, _ struct{}) (Info, error) {
		return Info{PID: os.Getpid(), Name: d.Name, Repos: d.Repos(), Load: d.Load(), Pooled: d.Pool != nil}, nil
	})
)

var deskMethods = []Handler{
	doMethod, launchMethod, waitMethod, reportMethod, artifactMethod, logMethod, sandboxesMethod, serveMethod, infoMethod,
	overviewMethod, dossierMethod, previewMethod,
}

// Do is [desk.Desk.Do].
func (c *Client) Do(ctx context.Context, command desk.Command) (desk.Reply, error) {
	command.Given = time.Now() // it must not act on what happens while a service starts or is stuck
	row, _ := command.Verb.Row()
	if row.Pooled { // A service that was started for it would claim work. Without one, the desk says that it needs one.
		return doMethod.callOrOffline(ctx, c, Need{Changes: true}, command)
	}
	if row.Vital || command.Reads() {
		return doMethod.callOrOffline(ctx, c, Need{Vital: row.Vital, Current: true, Changes: !command.Reads()}, command)
	}
	if c.Role == desk.Insider { // which starts no service, and is refused for the same reason without one
		return doMethod.callOrOffline(ctx, c, Need{}, command)
	}
	return doMethod.call(ctx, c, command)
}

// Preview is [desk.Desk.Preview].
func (c *Client) Preview(ctx context.Context, command desk.Command) ([]desk.Preview, error) {
	return previewMethod.callOrOffline(ctx, c, Need{}, command)
}

// Launch is [desk.Desk.Launch].
func (c *Client) Launch(ctx context.Context, l admission.Launch) (desk.Launched, error) {
	return launchMethod.call(ctx, c, l)
}

// Wait is [desk.Desk.Wait], for at most limit.
func (c *Client) Wait(ctx context.Context, run string, cursor int64, limit time.Duration) (desk.Update, error) {
	return waitMethod.callOrOffline(ctx, c, Need{Current: true}, waitArgs{run, cursor, limit})
}

// Report is [desk.Desk.Report].
func (c *Client) Report(ctx context.Context, run string) (desk.Report, error) {
	return reportMethod.callOrOffline(ctx, c, Need{Current: true}, run)
}

// Artifact returns a file that was shown at a run's last gate.
func (c *Client) Artifact(ctx context.Context, run, name string) (string, error) {
	return artifactMethod.callOrOffline(ctx, c, Need{}, artifactArgs{run, name})
}

// Log is [desk.Desk.Log].
func (c *Client) Log(ctx context.Context, req desk.LogRequest) (desk.Log, error) {
	return logMethod.callOrOffline(ctx, c, Need{}, req)
}

// Overview is [desk.Desk.Overview].
func (c *Client) Overview(ctx context.Context, req desk.OverviewRequest) (desk.Overview, error) {
	return overviewMethod.callOrOffline(ctx, c, Need{Current: true}, req)
}

// Dossier is [desk.Desk.Dossier].
func (c *Client) Dossier(ctx context.Context, run string) (desk.Dossier, error) {
	return dossierMethod.callOrOffline(ctx, c, Need{Current: true}, run)
}

// Sandboxes is [desk.Desk.SandboxesOf].
func (c *Client) Sandboxes(ctx context.Context, measure bool) ([]storage.Item, error) {
	return sandboxesMethod.callOrOffline(ctx, c, Need{Vital: !measure}, measure)
}

// Serve hands repositories to the service.
func (c *Client) Serve(ctx context.Context, repos []settings.Repo) error {
	_, err := serveMethod.call(ctx, c, repos)
	return err
}

// Info describes the service, whatever its version.
func (c *Client) Info(ctx context.Context) (Info, error) { return infoMethod.call(ctx, c, struct{}{}) }
