package clone

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// An lfsServer speaks the batch API of Git LFS, with its basic transfers.
type lfsServer struct {
	mu        sync.Mutex
	objects   map[string][]byte
	downloads int
	broken    int // the status with which uploads are answered; 0 takes them
}

func (s *lfsServer) set(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *lfsServer) holds(content string) (held bool) {
	s.set(func() { held = s.objects[oidOf(content)] != nil })
	return held
}

func oidOf(line string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(line+"\n"))) }

type lfsObject struct {
	OID     string               `json:"oid"`
	Size    int                  `json:"size"`
	Actions map[string]lfsAction `json:"actions,omitempty"`
	Error   *lfsError            `json:"error,omitempty"`
}

type lfsAction struct {
	Href string `json:"href"`
}

type lfsError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// answer reports false for a request that is not for Git LFS.
func (s *lfsServer) answer(w http.ResponseWriter, req *http.Request) bool {
	root, route, ok := strings.Cut(req.URL.Path, "/info/lfs/")
	if !ok {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case route == "objects/batch":
		s.batch(w, req, "http://"+req.Host+root+"/info/lfs/content/")
	case req.Method == http.MethodPut:
		s.objects[path.Base(route)], _ = io.ReadAll(req.Body) // A test that gets half of it fails.
	case strings.HasPrefix(route, "content/"):
		s.downloads++
		_, _ = w.Write(s.objects[path.Base(route)])
	default:
		http.NotFound(w, req)
	}
	return true
}

func (s *lfsServer) batch(w http.ResponseWriter, req *http.Request, href string) {
	var batch struct {
		Operation string      `json:"operation,omitempty"`
		Objects   []lfsObject `json:"objects"`
	}
	if err := json.NewDecoder(req.Body).Decode(&batch); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if batch.Operation == "upload" && s.broken != 0 {
		w.WriteHeader(s.broken)
		return
	}
	for i, object := range batch.Objects {
		held := s.objects[object.OID] != nil
		switch {
		case held == (batch.Operation == "download"):
			batch.Objects[i].Actions = map[string]lfsAction{batch.Operation: {href + object.OID}}
		case !held:
			batch.Objects[i].Error = &lfsError{http.StatusNotFound, "Object does not exist on the server"}
		}
	}
	w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
	_ = json.NewEncoder(w).Encode(batch)
}

// setupLFS makes a rig whose *.bin are in Git LFS: logo.bin on both branches, and news.bin on the base alone.
// The user's own settings know nothing of Git LFS, and there is no checkout to copy content from.
func setupLFS(t *testing.T, config string) *rig {
	need(t, "git-lfs")
	r := setup(t, config)
	r.person(`git lfs install --local; git checkout -q main; git lfs track '*.bin'; git add .
		put logo.bin 'first logo'; put logo.bin logo
		git checkout -q topic; git merge -q --no-edit main; git checkout -q main; put news.bin news; git checkout -q topic
		git push -q origin main topic`)
	r.Checkout = ""
	return r
}

// serveLFS moves the rig to a web host that wants the token, for its content too.
func (r *rig) serveLFS() *lfsServer {
	server := r.moveContent()
	r.URL = r.serve(func(w http.ResponseWriter, req *http.Request) bool { return needToken(w, req) || server.answer(w, req) })
	r.person(`git config lfs.url "$1"`, r.serve(server.answer)+"/info/lfs") // The person's server needs no token.
	return server
}

// moveContent returns a server that has taken the content of the remote's files.
func (r *rig) moveContent() *lfsServer {
	server := &lfsServer{objects: map[string][]byte{}}
	for file := range strings.Lines(r.sh(r.root, `find "$ROOT/origin.git/lfs/objects" -type f`)) {
		file = strings.TrimSpace(file)
		content, err := os.ReadFile(file)
		must(r.T, err)
		server.objects[filepath.Base(file)] = content
	}
	r.sh(r.root, "rm -rf origin.git/lfs; git config --global lfs.transfer.maxRetries 1")
	return server
}

// trusted returns the revision with the token, which the rig's own scripts do not get.
func (r *rig) trusted() *rig {
	with := *r
	with.Env = withToken(r.Env)
	return &with
}

// fetched returns what a new clone of the branch has in some files.
func (r *rig) fetched(files string) string {
	r.Helper()
	return r.sh(r.TempDir(), `git clone -q -b topic "$ROOT/origin.git" .; git lfs install --local >&-
		if url=$(git -C "$ROOT/person" config lfs.url); then git config lfs.url "$url"; fi
		git lfs pull > /dev/null; cat `+files)
}

func overEachLFSRemote(t *testing.T, config string, test func(*testing.T, *rig)) {
	t.Parallel()
	t.Run("a folder", func(t *testing.T) { test(t, setupLFS(t, config)) })
	t.Run("http", func(t *testing.T) {
		r := setupLFS(t, config)
		r.serveLFS()
		test(t, r)
	})
}

func TestLargeFilesHaveTheirContentThroughout(t *testing.T) {
	const config = `{"bootstrap": "git lfs pull; cat *.bin >> $ROOT/bootstrap; ` +
		`env >> $ROOT/env", "verify": "cat *.bin >> $ROOT/verify; echo spoilt > logo.bin"}`
	overEachLFSRemote(t, config, func(t *testing.T, r *rig) {
		run := r.trusted()
		from := run.prepare().Head
		equal(t, r.session("cat logo.bin; git merge -q --no-edit main; cat news.bin; put mine.bin draft; "+
			"put mine.bin mine"), "logo\nnews")
		head := run.check(from).Head
		equal(t, r.session("cat logo.bin; git status -s"), "logo")

		r.person("put theirs.bin theirs; git push -q origin topic 2>&1")
		from = run.push(from, head).From
		c := run.check(from)
		equal(t, c.Verified && run.push(from, c.Head).Landed, true)

		equal(t, r.sh(r.root, "echo $(cat bootstrap)"), "logo logo mine news logo mine news theirs")
		equal(t, r.sh(r.root, "echo $(cat verify)"), "logo mine news logo mine news theirs")
		equal(t, r.fetched("mine.bin; git checkout -q HEAD~2; git lfs pull; cat mine.bin"), "mine\ndraft")
		equal(t, r.Unsaved(t.Context()), "")
		equal(t, r.sh(r.root, `grep -rl "$1" revision env || true`, token), "")
	})
}

func TestAnEarlierVersionOfALargeFileCanBeBroughtBack(t *testing.T) {
	overEachLFSRemote(t, `{"verify": "cp logo.bin $ROOT/verified"}`, func(t *testing.T, r *rig) {
		run := r.trusted()
		from := run.prepare().Head
		r.session("git checkout -q main~2 -- logo.bin 2>&1; git commit -qm 'Go back'")
		run.push(from, run.check(from).Head)
		equal(t, r.sh(r.root, "cat verified")+", "+r.fetched("logo.bin"), "first logo, first logo")
	})
}

func TestAPointerIsNeverPushedAlone(t *testing.T) {
	// Git would read a file that is as new as the index again, and so store its content anew.
	const add = "echo mine > mine.bin; touch -t 200001010000 mine.bin; git add .; git commit -qm Add; "
	const lose = add + "rm -rf .git/lfs/objects/*"
	for name, script := range map[string]string{
		"written by hand": `echo mine > $ROOT/mine; git lfs pointer --file=$ROOT/mine > mine.bin 2>&-; git add .; ` +
			`git commit -qm Add`,
		"its content lost":     lose,
		"its content damaged":  add + "echo yarn | tee .git/lfs/objects/*/*/" + oidOf("mine"),
		"in an earlier commit": lose + "; put mine.bin other",
	} {
		t.Run(name, func(t *testing.T) {
			overEachLFSRemote(t, "", func(t *testing.T, r *rig) {
				run := r.trusted()
				from := run.prepare().Head
				r.session(script)
				c := run.check(from)
				equal(t, c.Problem, Dangling)
				has(t, c.Output, "mine.bin is a pointer")

				_, err := run.Push(t.Context(), from, c.Head)
				refused(t, err, "mine.bin is a pointer")
				equal(t, r.tip(), from)
			})
		})
	}
}

func TestTextThatOnlyReadsAsAPointerIsText(t *testing.T) {
	overEachLFSRemote(t, "", func(t *testing.T, r *rig) {
		const fixture = `echo "$1" > $ROOT/x; git lfs pointer --file=$ROOT/x > "$1" 2>&-; git add .; git commit -qm Add; `
		r.person(fixture+"git push -q --no-verify origin topic", "old.txt")
		run := r.trusted()
		from := run.prepare().Head
		r.session(fixture, "new.txt")
		c := run.check(from)
		equal(t, c.Problem, "")
		equal(t, run.push(from, c.Head).Landed, true)
	})
}

func TestContentIsUploadedBeforeThePush(t *testing.T) {
	r := setupLFS(t, "")
	server := r.serveLFS()
	run := r.trusted()
	from := run.prepare().Head
	r.session("put mine.bin mine")
	head := run.check(from).Head

	for status, wantTransient := range map[int]bool{403: false, 429: true, 500: true, 503: true, 507: false} {
		server.set(func() { server.broken = status })
		_, err := run.Push(t.Context(), from, head)
		if wantTransient {
			transient(t, err)
		} else {
			refused(t, err, "cannot be uploaded")
		}
		equal(t, r.tip(), from)
		has(t, r.Unsaved(t.Context()), "exists nowhere else")
	}

	// A crash between the upload and the push leaves things as a push that is refused does.
	server.set(func() { server.broken = 0 })
	r.sh(r.root, `printf '#!/bin/sh\nexit 1\n' > origin.git/hooks/pre-receive; chmod +x origin.git/hooks/pre-receive`)
	_, err := run.Push(t.Context(), from, head)
	refused(t, err, "refused the push")
	equal(t, server.holds("mine"), true)

	// Nothing that an earlier try has done is taken for granted.
	r.sh(r.root, "rm origin.git/hooks/pre-receive; rm -r revision/clean.git/lfs")
	server.set(func() { delete(server.objects, oidOf("mine")) })
	equal(t, run.push(from, head).Landed, true)
	equal(t, r.fetched("mine.bin"), "mine")
}

func TestAServerOfContentOnAnotherHostGetsOnlyItsOwnCredentials(t *testing.T) {
	r := setupLFS(t, "")
	server := r.moveContent()
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if _, password, ok := req.BasicAuth(); ok {
			equal(t, password, "own")
			server.answer(w, req)
			return
		}
		w.WriteHeader(http.StatusUnauthorized)
	}))
	t.Cleanup(other.Close)
	r.URL = r.serve(needToken)
	r.sh(r.root, `git config --global credential.helper '!echo username=me; echo password=own$GH_TOKEN$GH_ENTERPRISE_TOKEN; :'`)
	r.person(`for branch in main topic; do git checkout -q $branch; put .lfsconfig "[lfs]\nurl = $1/info/lfs"; done
		git push -q --no-verify origin main topic`, strings.Replace(other.URL, "127.0.0.1", "localhost", 1))

	run := r.trusted()
	from := run.prepare().Head
	equal(t, r.session("cat logo.bin; put mine.bin mine"), "logo")
	run.push(from, run.check(from).Head)
	equal(t, server.holds("mine"), true)
}

func TestTheSessionCannotChooseWhereContentGoes(t *testing.T) {
	r := setupLFS(t, "")
	from, head := r.revise(`git init -q --bare $ROOT/astray.git; put .lfsconfig "[lfs]\nurl = file://$ROOT/astray.git"; ` +
		`put mine.bin mine`)
	_, err := r.Push(t.Context(), from, head)
	refused(t, err, "also edits .lfsconfig")
	equal(t, r.tip()+r.sh(r.root, "find astray.git -path '*lfs*' -type f"), from)
}

func TestAForkGetsTheContentThatAMergeBrings(t *testing.T) {
	r := setupLFS(t, "")
	r.person("git init -q --bare ../fork.git; git remote add fork $ROOT/fork.git; git push -q fork topic")
	r.BaseURL = r.URL
	r.URL = r.root + "/fork.git"
	r.push(r.revise("git merge -q --no-edit main"))
	equal(t, r.sh(r.root, "cat fork.git/lfs/objects/*/*/"+oidOf("news")), "news")
}

func TestASessionMayBeTheFirstToUseLFS(t *testing.T) {
	need(t, "git-lfs")
	r := setup(t, "")
	r.sh(r.root, "git lfs install --skip-repo; git config --global lfs.storage $ROOT/shared")
	r.push(r.revise("git lfs track '*.bin'; git add .; put mine.bin mine"))
	r.sh(r.root, "git config --global --unset lfs.storage")
	equal(t, r.fetched("mine.bin"), "mine")
}

func TestContentThatTheCheckoutHasOrExcludesIsNotDownloaded(t *testing.T) {
	r := setupLFS(t, "")
	server := r.serveLFS()
	r.Checkout = r.root + "/person"
	r.person("git config --unset lfs.url; git config lfs.fetchExclude news.bin; rm .git/lfs/objects/*/*/" + oidOf("news"))
	before := r.sh(r.Checkout, fingerprint)
	r.trusted().prepare()
	equal(t, r.session("cat logo.bin"), "logo")
	server.set(func() { equal(t, server.downloads, 0) })
	equal(t, r.sh(r.Checkout, fingerprint), before)
}

func TestPrepareRefusesWithoutTheContent(t *testing.T) {
	t.Run("the server lacks it", func(t *testing.T) {
		r := setupLFS(t, "")
		server := r.serveLFS()
		server.set(func() { clear(server.objects) })
		_, err := r.trusted().Prepare(t.Context())
		refused(t, err, "logo.bin cannot be downloaded")
	})
	t.Run("git-lfs is not installed", func(t *testing.T) {
		r := setupLFS(t, "")
		git, err := exec.LookPath("git")
		must(t, err)
		r.sh(r.root, `mkdir bin; ln -s "$1" bin/git; ln -s "$1" bin/git-upload-pack`, git)
		r.Env[0] = "PATH=" + r.root + "/bin"
		_, err = r.Prepare(t.Context())
		refused(t, err, "Install git-lfs")
	})
}

func TestAPointerThatLandedWithoutItsContentKeepsTheClone(t *testing.T) {
	r := setupLFS(t, "")
	r.prepare()
	r.session("put mine.bin mine; git push -q --no-verify $ROOT/origin.git topic; " +
		"git push -q --no-verify ../clean.git topic:" + landedRef)
	equal(t, r.Unsaved(t.Context()), "it has files of Git LFS that may exist nowhere else")
}

func TestAConflictInALargeFileMustBeSettled(t *testing.T) {
	r := setupLFS(t, "")
	r.person("put logo.bin ours; git checkout -q main; put logo.bin theirs; git push -q origin main topic")
	from := r.prepare().Head
	r.session("git merge -q main > /dev/null 2>&1 || git commit -qam Merge")
	c := r.check(from)
	equal(t, c.Problem, Conflicted)
	has(t, c.Output, "logo.bin")

	equal(t, r.session("git checkout -q main -- logo.bin; git commit -qm Settle; cat logo.bin"), "theirs")
	equal(t, r.check(from).Problem, "")
}
