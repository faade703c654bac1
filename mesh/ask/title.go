package ask

import (
	"strings"
	"unicode"
)

var (
	// titleVerbs open the titles of tickets. Errands and review comments use them too, so they count only in a plain title.
	titleVerbs = list(`hide, prevent, restrict, limit, require, reject, validate, warn, prompt, let, offer, suggest, include,
		exclude, sort, filter, group, paginate, collapse, expand, highlight, truncate, render, redirect, persist, remember, preserve,
		restore, cache, preload, prefetch, debounce, throttle, compress, encrypt, mask, redact, detect, handle, track, calculate,
		sync, automate, localize, localise, simplify, enhance, optimize, optimise, speed up, reduce, unify, standardize,
		standardise, rework, rewrite, reimplement, convert, migrate, replace, rename, disable`)
	// errands words show that something is to be done once, by whoever reads it.
	errands = list(`today, tonight, tomorrow, yesterday, now, asap, later, first, staging, prod, production, team, everyone,
		standup, call, know, please, pls, thanks, otherwise`)
	// linking words cannot begin an object.
	linking = list("to, of, on, in, for, with, by, from, at, into, as, and, or, that")
	// codeWords are what a review comment speaks of.
	codeWords = list(`variable, variables, var, function, method, class, parameter, param, argument, arg, constant, const, header,
		loop, statement, import, imports, patch, change, test, tests, something, e.g, i.e`)
)

// isPlainTitle reports whether a line reads as "Hide archived projects from the sidebar" does:
// a capital, a verb and at least three more words, in one clause and with no code.
func isPlainTitle(line string) bool {
	const minObject = 3
	line = strings.TrimSuffix(trimBlank(line), ".")
	object, ok := titleVerbs.cut(line)
	words := strings.Fields(object)
	switch {
	case !ok || len(words) < minObject || !isBlank(firstRune(object)) || !unicode.IsUpper(firstRune(line)):
		return false
	case strings.ContainsAny(object, ",;:!_`\"()<>=*%$") || strings.Contains(object, ". "):
		return false
	case linking.opens(object): // The first word is a noun, as in "Limit on uploads", or its object is in a diff.
		return false
	}
	return standsAlone(object) && !errands.occur(object) && !codeWords.occur(object) && !isPast(words[len(words)-1])
}
