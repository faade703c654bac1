package files

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// planted returns a folder with what a confined run may leave in one.
func planted(t *testing.T) string {
	t.Helper()
	outside, dir := t.TempDir(), t.TempDir()
	for _, err := range []error{
		os.WriteFile(filepath.Join(outside, "key"), []byte("private"), 0o600),
		os.WriteFile(filepath.Join(dir, "notes"), []byte("its own"), 0o600),
		os.Symlink("notes", filepath.Join(dir, "inward")),
		os.Symlink(filepath.Join(outside, "key"), filepath.Join(dir, "outward")),
		os.Symlink(outside, filepath.Join(dir, "folder")),
		syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestOpenRegularOpensOnlyAFileOfTheFoldersOwn(t *testing.T) {
	t.Parallel()
	dir := planted(t)
	for name, want := range map[string]string{
		"notes": "its own", "inward": "its own",
		"outward": "", "folder/key": "", "../001/key": "", "pipe": "", "pipe/notes": "", ".": "",
	} {
		var got []byte
		f, err := OpenRegular(dir, name)
		if err == nil {
			got, _ = io.ReadAll(f)
			f.Close()
		}
		if string(got) != want || (err == nil) != (want != "") {
			t.Errorf("%s gives %q and %v, want %q", name, got, err, want)
		}
	}
}

func TestOpenRegularDoesNotWaitOnAPipeInPlaceOfItsFolder(t *testing.T) {
	t.Parallel()
	if f, err := OpenRegular(filepath.Join(planted(t), "pipe"), "commondir"); err == nil {
		t.Errorf("%s was opened", f.Name())
	}
}
