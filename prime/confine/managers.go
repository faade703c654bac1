package confine

import (
	"cmp"
	"os"
	"path/filepath"

	"feature-factory/prime/util/lazy"
	"feature-factory/prime/util/unattended"
)

// A manager installs versions of toolchains under one folder, and picks among them when a program is run.
type manager struct {
	program  string
	folder   string
	settings []string // settings are the files outside folder that say which version is the default.
}

// secretSetting finds a token or a table of variables, in which people keep keys, in a manager's settings.
const secretSetting lazy.Regexp = `(?im)^[\s\[]*(env|vars)\b|token`

func managers(env []string) []manager {
	home := unattended.Getenv(env, "HOME")
	folder := func(variable, parent, name string) string {
		return cmp.Or(unattended.Getenv(env, variable), filepath.Join(parent, name))
	}
	data := folder("XDG_DATA_HOME", home, ".local/share")
	config := folder("XDG_CONFIG_HOME", home, ".config")
	versions := filepath.Join(home, ".tool-versions")
	return []manager{
		{program: "asdf", folder: folder("ASDF_DATA_DIR", home, ".asdf"), settings: []string{versions}},
		{program: "goenv", folder: folder("GOENV_ROOT", home, ".goenv")},
		{
			program:  "mise",
			folder:   folder("MISE_DATA_DIR", data, "mise"),
			settings: []string{versions, filepath.Join(config, "mise/config.toml")},
		},
		{program: "nodenv", folder: folder("NODENV_ROOT", home, ".nodenv")},
		{program: "nvm", folder: folder("NVM_DIR", home, ".nvm")},
		{program: "pyenv", folder: folder("PYENV_ROOT", home, ".pyenv")},
		{program: "rbenv", folder: folder("RBENV_ROOT", home, ".rbenv")},
		{program: "rustup", folder: folder("RUSTUP_HOME", home, ".rustup")},
		{program: "sdk", folder: filepath.Join(folder("SDKMAN_DIR", home, ".sdkman"), "candidates")},
		{program: "volta", folder: folder("VOLTA_HOME", home, ".volta")},
	}
}

func (s *survey) addManager(m manager) {
	s.add(m.folder)
	for _, file := range m.settings {
		if text, err := os.ReadFile(file); err == nil && !secretSetting.Matches(string(text)) {
			s.add(file)
		}
	}
}
