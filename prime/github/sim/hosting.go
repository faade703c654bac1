package sim

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"feature-factory/prime/util/files"
	"feature-factory/prime/util/lazy"
)

const (
	gitRoute lazy.Regexp = `^/([^/]+/[^/]+?)(?:\.git)?/(info/refs|git-upload-pack|git-receive-pack|info/lfs/.+)$`
	// contentRoute is where a large file is sent and fetched.
	contentRoute lazy.Regexp = `^info/lfs/content/([0-9a-f]{64})$`
)

// serveGit answers git and Git LFS. route is the path below the repository.
func (s *Server) serveGit(w http.ResponseWriter, req *http.Request, name, route string) {
	body, _ := io.ReadAll(req.Body) // Git rejects one that is cut short.
	writes := strings.HasSuffix(req.RequestURI, "git-receive-pack") || req.Method == http.MethodPut
	dir, status := s.admitGit(req, name, writes)
	content := contentRoute.Groups(route)
	switch {
	case status != http.StatusOK:
		w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
		http.Error(w, "Repository not found.", status)
	case route == "info/lfs/objects/batch":
		send(w, answerBatch(req, body, dir, s.URL+"/"+name+".git/info/lfs/content/"))
	case content != nil && writes:
		path := contentPath(dir, content[1])
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, body, 0o600) != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	case content != nil:
		http.ServeFile(w, req, contentPath(dir, content[1]))
	default:
		git, _ := exec.LookPath("git") // Without it, the answer is a 500.
		// CGI takes no body in chunks.
		req.Body = io.NopCloser(bytes.NewReader(body))
		req.ContentLength = int64(len(body))
		req.TransferEncoding = nil
		req.URL.Path = "/" + route
		env := []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1", "GIT_CONFIG_NOSYSTEM=1", "REMOTE_USER=" + Login}
		(&cgi.Handler{Path: git, Args: []string{"http-backend"}, Dir: dir, Env: env, Stderr: io.Discard}).ServeHTTP(w, req)
	}
}

// admitGit returns a repository's folder, and a 200 if the request may use it.
func (s *Server) admitGit(req *http.Request, name string, writes bool) (dir string, status int) {
	defer s.lock()()
	repo := s.named(name)
	token := s.tokens[tokenOf(req)]
	switch {
	case repo != nil && repo.public && !writes && tokenOf(req) == "":
		dir, status = repo.git.dir, http.StatusOK
	case tokenOf(req) == "" || token.Revoked:
		status = http.StatusUnauthorized
	case repo == nil || token.NoAccess:
		status = http.StatusNotFound
	case writes && !repo.mayWrite(Login):
		status = http.StatusForbidden
	default:
		dir, status = repo.git.dir, http.StatusOK
	}
	s.record(req, status, false)
	return dir, status
}

func (s *Server) named(name string) *Repo {
	return find(s.repos, func(r *Repo) bool { return strings.EqualFold(r.name, name) })
}

func contentPath(dir, oid string) string {
	return filepath.Join(dir, "lfs", "objects", oid[:2], oid[2:4], oid)
}

// answerBatch tells Git LFS where to send or fetch each of some large files.
func answerBatch(req *http.Request, body []byte, dir, contentURL string) reply {
	var batch struct {
		Operation string
		Objects   []struct {
			OID  string
			Size int64
		}
	}
	if json.Unmarshal(body, &batch) != nil {
		return fail(http.StatusBadRequest, "Problems parsing JSON")
	}
	objects := []object{}
	for _, file := range batch.Objects {
		if !contentRoute.Matches("info/lfs/content/" + file.OID) {
			return fail(http.StatusUnprocessableEntity, "Invalid object id")
		}
		o := object{"oid": file.OID, "size": file.Size, "authenticated": true}
		held := files.Exists(contentPath(dir, file.OID))
		if held == (batch.Operation == "download") {
			action := object{"href": contentURL + file.OID, "header": object{"Authorization": req.Header.Get("Authorization")}}
			o["actions"] = object{batch.Operation: action}
		} else if !held {
			o["error"] = object{"code": http.StatusNotFound, "message": "Object does not exist on the server"}
		}
		objects = append(objects, o)
	}
	return ok(object{"objects": objects})
}
