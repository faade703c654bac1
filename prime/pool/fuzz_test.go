package pool

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/statedir"
	"feature-factory/prime/supervisor"
)

// FuzzUnpack checks that nothing that another machine has published puts a file outside the folder of requests.
func FuzzUnpack(f *testing.F) {
	const queued = `{"id": "ff-00000001", "feature": {"driver": {"outbox": {"messages": [{"text": "Build it", "tail": 2}]}}}}`
	f.Add(queued, `{"text": "it", "files": [{"path": "/a/x.md", "content": "eA=="}, {"path": "/b/y.png", "attached": true}]}`)
	f.Add(queued, `{"files": [{"path": "../../x"}, {"path": "/..", "attached": true}, {"path": ""}]}`)
	f.Add(`{}`, `{"argument": "x\n\nThe whole request is in this file. Read it first: /..", "files": [{"path": "x"}]}`)
	f.Fuzz(func(t *testing.T, published, request string) {
		var r run.Run
		var packed packedRequest
		if json.Unmarshal([]byte(published), &r) != nil || json.Unmarshal([]byte(request), &packed) != nil {
			return
		}
		root := t.TempDir()
		dir := statedir.Dir{Path: filepath.Join(root, "a", "state")}
		m := &machine{Duties: supervisor.Duties{View: &supervisor.View{Dir: dir}}}
		r.Text = packed.Text
		r.Argument = packed.Argument
		_, _ = m.unpack(r, packed) // It may refuse.
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !strings.HasPrefix(path, dir.Requests()+"/") {
				t.Errorf("it has written %s", path)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}

// FuzzAnswer checks that no reply turns a call's failure into a success, or a fault into a refusal.
func FuzzAnswer(f *testing.F) {
	f.Add("no such run", true, false)
	f.Add("100% of the disk\x00\xff is used", false, false)
	f.Add("", true, true)
	f.Add("", false, false)
	f.Fuzz(func(t *testing.T, text string, isRefusal, isMendable bool) {
		sent := errors.New(text)
		if isRefusal {
			sent = refusal.New("%s", text)
		}
		if isMendable {
			sent = refusal.Mendable(sent)
		}
		data, err := json.Marshal(answerOf(nil, sent))
		var a answer
		if err := errors.Join(err, json.Unmarshal(data, &a)); err != nil {
			t.Fatal(err)
		}
		got := a.err()
		if got == nil || refusal.Is(got) != refusal.Is(sent) || refusal.IsMendable(got) != refusal.IsMendable(sent) {
			t.Errorf("%#v has arrived as %#v", sent, got)
		}
	})
}
