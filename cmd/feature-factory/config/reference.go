package config

// A Setting describes one key of config.yaml for the manual, whose tables are generated from the lists in this
// file. Tests check that the lists name exactly the keys that [Load] takes, and that each default is the true one.
type Setting struct {
	Key     string
	Default string // as it would be written in the file; if it is empty the key is unset, and Help says what that means
	Help    string // whole sentences, in Markdown
}

// A ProfileSetting is a key of a run profile. Its Default is that of the profile named default.
type ProfileSetting struct {
	Setting
	Quick, Careful string // the values of those built-in profiles; one that is empty is inherited from default
}

// TopLevelSettings lists the keys at the top of the file.
var TopLevelSettings = []Setting{
	{Key: "repos", Help: "The [repositories](#repositories) to serve."},
	{Key: "profiles", Help: "Your own [profiles](#profiles), and changes to the built-in ones."},
	{Key: "max_runs", Default: "2", Help: "How many runs work at once. The rest wait in the queue."},
	{
		Key: "max_daily_cost", Default: "300",
		Help: "The [daily cap](runs.md#the-daily-cap) in US dollars, for all runs in any 24 hours. `none` lifts it.",
	},
	{Key: "max_daily_tokens", Default: "500M", Help: "The daily cap on the tokens of models with no price. `none` lifts it."},
	{Key: "confine", Default: "on", Help: "What a [confined run](#confinement) may reach beyond the default, or `off`."},
	{Key: "pool", Help: "The [pool of machines](#pool) that this one belongs to. Without it, the machine works alone."},
	{Key: "prime", Default: "prime-agent", Help: "Prime's executable, as a name on `PATH` or a path."},
	{Key: "skills", Help: "The paths of skills to add to every run."},
	{
		Key:  "bots",
		Help: "The GitHub bots whose [comments count](pull-requests.md#comments). You can leave `[bot]` off a name.",
	},
	{
		Key: "bot_account", Default: "false",
		Help: "With `true`, the token's account is [nobody's own](issues.md#a-bot-account), so it can be assigned and mentioned.",
	},
	{
		Key: "name", Default: "feature-factory",
		Help: "The peer's name on the mesh, in up to 64 letters, digits, dots, hyphens and underscores.",
	},
	{Key: "circle", Help: "The mesh circle to join."},
	{Key: "mesh", Help: "The URL of repowire's daemon. Without it, repowire's own settings apply."},
	{Key: "approver", Help: "The peer that answers gates. Without it, each run's asker does."},
	{Key: "report_to", Help: "The peers that get the first lines of every result."},
	{Key: "on_event", Help: "The shell command that [tells you](events.md) of each gate, question, result and held queue."},
	{Key: "allow", Help: "The peers that [may ask](#who-may-ask). Without it, every peer may."},
	{Key: "triggers", Help: "The [broadcasts that start runs](#triggers)."},
}

// RepoSettings lists the keys of an entry of repos.
var RepoSettings = []Setting{
	{Key: "path", Help: "Your checkout. An entry needs this or `url`, and a plain string is read as either."},
	{Key: "url", Help: "An address to clone, without credentials."},
	{Key: "name", Help: "What `--repo` calls it. Without it, the last part of the path or address is used."},
	{Key: "base", Help: "The branch that runs start from. Without it, they start from the remote's default branch."},
	{Key: "profile", Help: "The profile of an ask that names none. Without it, that is `default`."},
	{Key: "label", Help: "The label that [starts a run for an issue](issues.md). Without it, no issue is polled or written to."},
	{Key: "bot_account", Help: "Replaces the value at the top of the file, for a repository with a token of its own."},
	{Key: "needs", Help: "The tags that a machine of the [pool](#pool) must have to take its runs."},
	{Key: "env_file", Help: "A file of [variables](#env-files) for this repository's runs."},
	{Key: "confine", Help: "The [confinement](#confinement) of its runs. Its lists add to those at the top of the file."},
}

// ConfineSettings lists the keys of confine.
var ConfineSettings = []Setting{
	{Key: "read", Help: "More files and folders that a run may read, such as `~/.npmrc`."},
	{Key: "write", Help: "More files and folders that it may write."},
	{Key: "repos", Help: "More repositories that it may fetch and read with your token, as `owner/name`."},
	{Key: "ports", Help: "The ports of this machine's loopback that it may reach, from 1024 up, such as a database's."},
	{Key: "hosts", Help: "The only hosts that it may reach, beside its model's provider. Without it, any other host is allowed."},
	{Key: "network", Default: "own", Help: "With `host`, it shares this machine's network, and so can reach the mesh."},
}

// PoolSettings lists the keys of pool.
var PoolSettings = []Setting{
	{Key: "url", Help: "The pool's PostgreSQL database, as a `postgres://` URL without a password. It is required."},
	{Key: "front", Default: "false", Help: "With `true`, this machine takes the asks and speaks for the pool. Set it on one."},
	{Key: "machine", Help: "This machine's name in the pool, as one word. Without it, the host's name is used."},
	{Key: "tags", Help: "What this machine offers to runs that have `needs`, such as `[macos]`. Letter case does not count."},
}

// ProfileSettings lists the keys of an entry of profiles.
var ProfileSettings = []ProfileSetting{
	{
		Setting: Setting{Key: "mode", Default: "autonomous", Help: "Who answers gates: `autonomous`, `gated` or `headless`."},
		Quick:   "autonomous", Careful: "gated",
	},
	{Setting: Setting{Key: "max_cost", Default: "100", Help: "The cap in US dollars. `none` lifts it."}},
	{
		Setting: Setting{Key: "timeout", Default: "6h", Help: "The cap on working time, such as `90m`, `1h30m` or `1d`."},
		Quick:   "2h", Careful: "6h",
	},
	{
		Setting: Setting{Key: "max_tokens", Default: "6M", Help: "The cap on the driver's tokens, such as `500k` or `1.5M`."},
		Quick:   "2M", Careful: "6M",
	},
	{
		Setting: Setting{Key: "max_turns", Default: "600", Help: "The cap on the driver's model calls."},
		Quick:   "200", Careful: "600",
	},
	{
		Setting: Setting{Key: "max_continuations", Default: "200", Help: "The cap on reminders to an idle driver."},
		Quick:   "50", Careful: "200",
	},
	{
		Setting: Setting{Key: "max_retries", Help: "The attempts at each step. Without it, the repository decides."},
		Quick:   "2",
	},
	{Setting: Setting{Key: "model", Help: "The driver's model, as `provider/id`. Without it, Prime's default is used."}},
	{Setting: Setting{
		Key:  "thinking",
		Help: "The driver's thinking level: `off`, `minimal`, `low`, `medium`, `high`, `xhigh` or `max`.",
	}},
	{Setting: Setting{Key: "until", Default: "pr", Help: "How far a run takes its pull request: `pr`, `green` or `merged`."}},
	{Setting: Setting{Key: "stack", Help: "With `true`, a run that comes after another is [stacked](stacks.md) on it."}},
	{Setting: Setting{Key: "needs", Help: "The tags that a machine of the [pool](#pool) must have to take the run."}},
	{Setting: Setting{Key: "reviewer", Help: "The peer that is asked to review the pull request."}},
	{Setting: Setting{Key: "max_rounds", Default: "3", Help: "How many automatic revisions come before a person is needed."}},
	{Setting: Setting{Key: "checks_timeout", Default: "2h", Help: "How long the checks of one commit may take."}},
	{Setting: Setting{Key: "review_timeout", Default: "1h", Help: "How long the reviewer may take."}},
}

// TriggerSettings lists the keys of an entry of triggers.
var TriggerSettings = []Setting{
	{Key: "pattern", Help: "The [Go regular expression](https://pkg.go.dev/regexp/syntax) to match. It is required."},
	{Key: "request", Help: "What to ask for. `$1` and `${name}` are groups, and `$$` is a dollar sign. It is required."},
	{Key: "repo", Help: "The repository to work in. Without it, one is chosen as for any ask."},
	{Key: "profile", Help: "The profile to use. Without it, the repository's is used."},
}

// AllowSettings lists the keys of allow.
var AllowSettings = []Setting{
	{Key: "peers", Help: "The peers that may ask."},
	{Key: "circles", Help: "The circles whose peers may ask."},
}
