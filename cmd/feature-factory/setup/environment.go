package setup

import (
	"bytes"
	"context"
	"strings"

	"feature-factory/cmd/feature-factory/config"
)

// saveShell plans to keep what the service needs of this shell. The file is not
// for editing, so unlike the others it is replaced whoever wrote it last.
func (p *plan) saveShell() error {
	shell, withheld := config.CaptureShell(p.Getenv)
	if missing := p.paths.MissingFromEnv(withheld); len(missing) > 0 {
		p.note("Setup saves no proxy that may hold a password. For runs to use it, put %s in %s.",
			strings.Join(missing, " and "), p.paths.Env)
	}
	f, err := readFile(p.paths.Shell)
	data := shell.Bytes()
	if err != nil || p.record.owns(f) && bytes.Equal(f.data, data) {
		return err
	}
	p.add("write "+f.path+": gives runs this shell's "+strings.Join(shell.Names(), ", "), func(context.Context) error {
		p.record.Files[f.path] = written{Sum: sum(data)}
		return replace(f.path, data) // Its folder is the record's too, so it exists by now.
	})
	return nil
}
