package clone

import "testing"

func TestConflictMarkers(t *testing.T) {
	const (
		fixture = `'<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> side'`
		// These make list.txt conflict in its first line.
		ours   = `put list.txt "topic\n$(seq 2 40)"; `
		theirs = `put list.txt "base\n$(seq 2 40)"; `
		merge  = `git merge -q main > /dev/null || true; `
		commit = `; git add -A; git commit -qm Done`
		drop   = `drop() { grep -v "$1" list.txt > new; mv new list.txt; }; `
	)
	for name, c := range map[string]struct{ both, topic, base, session, want string }{
		"all left": {topic: ours, base: theirs, session: merge + "true" + commit,
			want: "list.txt:1: <<<<<<< HEAD\nlist.txt:3: =======\nlist.txt:5: >>>>>>> main"},
		"only the middle left": {topic: ours, base: theirs, session: merge + drop + `drop '^[<>]'` + commit,
			want: "list.txt:2: ======="},
		"only the last left": {topic: ours, base: theirs, session: merge + drop + `drop '^[<=]'` + commit,
			want: "list.txt:3: >>>>>>> main"},
		"in the style of diff3": {topic: ours, base: theirs,
			session: "git config merge.conflictStyle diff3; " + merge + drop +
				`drop '^[<=>]'; sed 's/^\(|*\) .*/\1 old/' list.txt > new; mv new list.txt` + commit,
			want: "list.txt:2: ||||||| old"},
		"with carriage returns": {session: `put 'a b.txt' '<<<<<<< Updated upstream\r\nx\r\n=======\r\n>>>>>>> Stashed ` +
			`changes\r'`,
			want: "a b.txt:1: <<<<<<< Updated upstream\na b.txt:4: >>>>>>> Stashed changes"},
		"of another size": {both: "put .gitattributes '* conflict-marker-size=9'", topic: ours, base: theirs,
			session: merge + drop + `drop '^[=>]'` + commit, want: "list.txt:1: <<<<<<<<< HEAD"},
		"in a file that is meant to have some": {
			both: `put case.txt "1\n2\n3\n4\n5\n"` + fixture, topic: `put case.txt "a\n$(sed 1d case.txt)"`,
			base:    `put case.txt "b\n$(sed 1d case.txt)"`,
			session: merge + `grep -v '^[=>]' case.txt > new; mv new case.txt` + commit,
			want:    "case.txt:1: <<<<<<< HEAD\ncase.txt:8: <<<<<<< HEAD"},

		"settled":                  {topic: ours, base: theirs, session: merge + drop + `drop '^[<=>]'` + commit},
		"settled and mended later": {topic: ours, base: theirs, session: merge + "true" + commit + "; put list.txt both"},
		"a fixture that is edited": {topic: "put case.txt " + fixture, session: `put case.txt "more\n$(cat case.txt)"`},
		"a fixture that is moved": {topic: "put case.txt " + fixture,
			session: `git mv case.txt b.txt; put b.txt "x\n$(cat b.txt)"`},
		"a fixture that is copied": {topic: "put case.txt " + fixture, session: "cp case.txt copy.txt" + commit},
		"a fixture that the base brings": {base: "put case.txt " + fixture, session: merge +
			`put case.txt "more\n$(cat case.txt)"`},
		"a fixture to which both sides add": {
			both: `put case.txt "$(seq 20)"`, topic: `put case.txt ` + fixture + `"\n$(seq 20)"`,
			base: `put case.txt "$(seq 20)\n"` + fixture, session: merge},
		"a new fixture that is declared": {session: "put .gitattributes 'case.txt conflict-marker-size=32'; put case.txt " +
			fixture},
		"rules and underlines": {session: `put README.md 'Changes\n=======\n\nA long ` +
			`title\n============\n>>>>>>>\n<<<<<<<< x\n|||||||'`},
		"an underline in a settled file": {
			both: `put notes.md 'x\n\n\n\n\nChanges\n======='`, topic: `put notes.md "a\n$(sed 1d notes.md)"`,
			base:    `put notes.md "b\n$(sed 1d notes.md)"`,
			session: merge + `put notes.md 'ab\nChanges\n======='`},
		"quoted in code": {session: `put a.go '\t"<<<<<<< HEAD",'`},
		"a binary file":  {session: `put a.bin '\0000\n<<<<<<< HEAD'`},
	} {
		t.Run(name, func(t *testing.T) {
			r := setup(t, `{"verify": "touch $ROOT/verified"}`)
			r.person("git checkout -q main\n" + c.both + "\ngit checkout -q topic; git merge -q --no-edit main\n" + c.topic +
				"\ngit checkout -q main\n" + c.base + "\ngit push -q origin main topic")
			from := r.prepare().Head
			r.session(c.session)
			got := r.check(from)
			equal(t, got.Output, c.want)
			equal(t, got.Problem == Conflicted, c.want != "")
			equal(t, absent(r.root+"/verified"), c.want != "")
		})
	}
}
