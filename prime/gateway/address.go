package gateway

import (
	"net/url"
	"strings"
)

// gitRoot starts the path of every request of git's. The rest of the path spells the address that git was given, so
// that an insteadOf setting for the start of an address works for all that begin so:
//
//	https://github.com/example/shop   /git/https/github.com/example/shop
//	git@github.com:example/shop       /git/scp/git@github.com:example/shop
//	/srv/example/shop                 /git/file/srv/example/shop
const gitRoot = "/git/"

// pathOf returns the escaped path that stands for an address, or for the start of one.
func pathOf(address string) string {
	scheme, rest, isURL := strings.Cut(address, "://")
	switch {
	case isURL && scheme != "file" && !strings.ContainsAny(scheme, "/:"):
	case strings.HasPrefix(folderOf(address), "/"):
		scheme, rest = "file", folderOf(address)[1:]
	default:
		scheme, rest = "scp", address
	}
	return (&url.URL{Path: gitRoot + scheme + "/" + rest}).EscapedPath()
}

// addressOf undoes [pathOf], for a path that has been unescaped.
func addressOf(path string) string {
	switch scheme, rest, _ := strings.Cut(strings.TrimPrefix(path, gitRoot), "/"); scheme {
	case "file":
		return "/" + rest
	case "scp":
		return rest
	default:
		return scheme + "://" + rest
	}
}
