package confine_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"feature-factory/prime/confine"
)

// personalFiles are in each made-up home. No file with the text "decoy" may be shown.
var personalFiles = []string{
	".ssh/key = decoy", ".cargo/credentials.toml = decoy", ".config/gh/hosts.yml = decoy", "notes = decoy",
	".local/share/keyrings/login = decoy", "lib/notes = decoy", "share/notes = decoy",
}

// layouts are made-up installations. Each file with the text "needed" must be shown.
// A layout with a script has a program that works as the real one does, and prints that word.
var layouts = []struct {
	name     string
	env      []string
	programs []string
	files    []string
	script   string
}{
	{
		name: "nvm",
		env:  []string{"PATH=~/.nvm/versions/node/v22/bin"},
		files: []string{
			".npmrc = decoy", ".nvm/versions/node/v22/etc/npmrc = decoy",
			".nvm/versions/node/v22/bin/node* = #!/bin/sh\ncat \"$(dirname \"$(realpath \"$1\")\")/../lib/main.js\"",
			".nvm/versions/node/v22/bin/npm -> ../lib/node_modules/npm/bin/cli.js",
			".nvm/versions/node/v22/lib/node_modules/npm/bin/cli.js* = #!/usr/bin/env node",
			".nvm/versions/node/v22/lib/node_modules/npm/lib/main.js = needed",
			".nvm/versions/node/v22/include/node.h = needed",
		},
		script: "npm",
	},
	{
		name: "pyenv",
		env:  []string{"PATH=~/.pyenv/shims"},
		files: []string{
			".pypirc = decoy", ".pyenv/version = 3.12",
			".pyenv/shims/python* = #!/bin/sh\nexec ~/.pyenv/libexec/pyenv",
			".pyenv/libexec/pyenv* = #!/bin/sh\nexec ~/.pyenv/versions/$(cat ~/.pyenv/version)/bin/python",
			".pyenv/versions/3.12/bin/python* = #!/bin/sh\necho needed",
		},
		script: "python",
	},
	{
		name: "rustup",
		env:  []string{"PATH=~/.cargo/bin"},
		files: []string{
			".cargo/config.toml = decoy", ".cargo/bin/cargo -> rustup", ".rustup/settings.toml = stable",
			".cargo/bin/rustup* = #!/bin/sh\ntouch $HOME/.cargo/lock\n" +
				"exec $HOME/.rustup/toolchains/$(cat $HOME/.rustup/settings.toml)/bin/cargo",
			".rustup/toolchains/stable/bin/cargo* = #!/bin/sh\necho needed",
		},
		script: "cargo",
	},
	{
		name: "rustup and cargo in one folder",
		env:  []string{"PATH=~/rust/bin", "CARGO_HOME=~/rust", "RUSTUP_HOME=~/rust"},
		files: []string{
			"rust/credentials.toml = decoy", "rust/bin/rustup* = needed", "rust/toolchains/stable/lib/std = needed", "rust/loop -> .",
		},
	},
	{
		name: "mise's shims",
		env:  []string{"PATH=~/.local/share/mise/shims"},
		files: []string{
			".config/mise/config.toml = 22", ".config/mise/age.txt = decoy", ".local/share/mise/shims/node -> ~/.local/bin/mise",
			".local/bin/mise* = #!/bin/sh\nexec ~/.local/share/mise/installs/node/$(cat $HOME/.config/mise/config.toml)/bin/node",
			".local/share/mise/installs/node/22 -> ./22.1", ".local/share/mise/installs/node/22.1/etc/npmrc = decoy",
			".local/share/mise/installs/node/22.1/bin/node* = #!/bin/sh\necho needed",
		},
		script: "node",
	},
	{
		name: "mise with keys in its settings",
		env:  []string{"PATH=~/data/mise/installs/go/1/bin", "XDG_DATA_HOME=~/data"},
		files: []string{
			".config/mise/config.toml = [env]\nKEY = 'decoy'", "data/notes = decoy",
			"data/mise/installs/go/1/bin/go* = #!/bin/sh\ncat ~/data/mise/installs/go/1/src/fmt",
			"data/mise/installs/go/1/src/fmt = needed",
		},
		script: "go",
	},
	{
		name: "asdf",
		env:  []string{"PATH=~/.asdf/shims:~/bin"},
		files: []string{
			".tool-versions = 1.80", ".asdf/shims/cargo* = #!/bin/sh\nexec asdf", ".asdf/installs/rust/1.80/credentials.toml = decoy",
			"bin/asdf* = #!/bin/sh\nexec ~/.asdf/installs/rust/$(cat $HOME/.tool-versions)/bin/cargo",
			".asdf/installs/rust/1.80/bin/cargo* = #!/bin/sh\necho needed",
		},
		script: "cargo",
	},
	{
		name:   "folders that hold more than programs",
		env:    []string{"PATH=~:~/:~/..:/:.::bin:~/bin:~/self:~/.cargo:~/.config:~/.ssh:~/.local/share:~/.local/bin", "GOROOT=~"},
		files:  []string{"self -> .", "bin/tool* = #!/bin/sh\necho needed", "bin/link -> ~/notes", "bin/up -> ..", ".local/bin/"},
		script: "tool",
	},
	{
		name:   "a program that lies in the home",
		env:    []string{"PATH=~/bin"},
		files:  []string{"bin/tool -> ../tool", "tool* = #!/bin/sh\necho needed"},
		script: "tool",
	},
	{
		name:  "dotfiles on PATH",
		env:   []string{"PATH=~/dotfiles"},
		files: []string{"dotfiles/tool* = needed", "dotfiles/npm/rc = decoy", ".npmrc -> dotfiles/npm/rc"},
	},
	{
		name: "a virtual environment",
		env:  []string{"PATH=~/.local/bin"},
		files: []string{
			".local/bin/tool -> ~/tools/a/bin/tool", "tools/a/bin/tool* = #!~/tools/a/bin/python", "tools/b/notes = decoy",
			"tools/a/bin/python -> ~/python/bin/python", "tools/a/pyvenv.cfg = home = ~/python/bin\nneeded",
			"tools/a/lib/package = needed", "python/bin/python* = needed", "python/lib/os.py = needed",
		},
	},
	{
		name:     "a named program in a working copy",
		programs: []string{"~/code/[app]/packages/cli/dist/cli.js", "missing"},
		files: []string{
			"code/[app]/packages/cli/dist/cli.js* = #!/usr/bin/env node", "code/[app]/packages/cli/package.json = needed",
			"code/[app]/packages/cli/.env = decoy", "code/[app]/.git/config = decoy", "code/other/notes = decoy",
			"code/[app]/node_modules/dependency/index.js = needed", "code/[app]/node_modules/core -> ../packages/core",
			"code/[app]/packages/core/package.json = needed",
		},
	},
	{
		name:  "conda",
		env:   []string{"PATH=~/conda/bin"},
		files: []string{"conda/conda-meta/", "conda/bin/node* = needed", "conda/etc/fonts = needed", "conda/etc/npmrc = decoy"},
	},
	{
		name:  "a company's certificates",
		env:   []string{"NODE_EXTRA_CA_CERTS=~/ca.pem", "SSL_CERT_DIR=~/certs:~"},
		files: []string{"ca.pem = needed", "certs/ca.pem = needed"},
	},
}

// inHome puts a home in the place of each ~.
func inHome(home string, words []string) []string {
	var expanded []string
	for _, word := range words {
		expanded = append(expanded, strings.ReplaceAll(word, "~", home))
	}
	return expanded
}

func TestToolchainsHaveWhatIsNeededAndNoSecret(t *testing.T) {
	t.Parallel()
	for _, layout := range layouts {
		t.Run(layout.name, func(t *testing.T) {
			t.Parallel()
			home := filepath.Join(scratch(t), "h")
			lay(t, home, personalFiles...)
			lay(t, home, layout.files...)
			paths := confine.Toolchains(append(inHome(home, layout.env), "HOME="+home), inHome(home, layout.programs)...)
			must(t, filepath.WalkDir(home, func(path string, entry fs.DirEntry, err error) error {
				if err != nil || !entry.Type().IsRegular() {
					return err
				}
				text, err := os.ReadFile(path)
				shown := shows(t, paths, path)
				if shown && strings.Contains(string(text), "decoy") || !shown && strings.Contains(string(text), "needed") {
					t.Errorf("%s is shown: %t, by %q", path, shown, paths)
				}
				return err
			}))
		})
	}
}

func shows(t *testing.T, paths []string, file string) bool {
	t.Helper()
	for _, path := range paths {
		target, err := filepath.EvalSymlinks(path)
		must(t, err)
		if strings.HasPrefix(file+"/", strings.TrimSuffix(target, "/")+"/") {
			return true
		}
	}
	return false
}

func TestToolchainsWorkInside(t *testing.T) {
	t.Parallel()
	for _, layout := range layouts {
		if layout.script == "" {
			continue
		}
		t.Run(layout.name, func(t *testing.T) {
			onMachine(t, func(m *machine) {
				lay(m.t, m.home, personalFiles...)
				lay(m.t, m.home, layout.files...)
				m.env = append(inHome(m.home, layout.env), "HOME="+m.home)
				m.env[0] += ":/usr/bin:/bin"
				m.policy.Read = confine.Toolchains(m.env)
				m.allows(layout.script + " | grep -x needed")
				m.denies("grep -rs decoy ~ | grep .")
			})
		})
	}
}

func TestToolchainsLeaveOutTheSystemsFolders(t *testing.T) {
	t.Parallel()
	if paths := confine.Toolchains([]string{"PATH=/usr/bin:/bin", "HOME=" + scratch(t)}); len(paths) > 0 {
		t.Errorf("got %q, which every sandbox has", paths)
	}
}
