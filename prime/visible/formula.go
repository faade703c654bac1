package visible

import (
	"slices"
	"strings"
)

const formulaNote = "[Formula left out]"

// plainCommands are the TeX commands that draw all of their arguments, at a readable size, where they stand.
const plainCommands = " alpha beta gamma delta epsilon varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau " +
	"upsilon phi varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega frac dfrac tfrac binom sqrt sum prod " +
	"int lim min max log ln exp sin cos tan det gcd mod bmod pmod cdot cdots ldots dots times div pm mp le leq ge geq lt gt ne " +
	"neq ll gg approx sim equiv propto in notin subset subseteq cup cap setminus emptyset forall exists neg land lor wedge vee " +
	"oplus circ to mapsto rightarrow leftarrow Rightarrow Leftarrow iff implies infty partial nabla ell mid left right lfloor " +
	"rfloor lceil rceil langle rangle lbrace rbrace hat bar vec tilde dot overline underline text mathrm mathbf mathit mathbb " +
	"mathcal operatorname displaystyle quad "

// plainEnvironments take no argument that the page does not show.
var plainEnvironments = []string{"{matrix}", "{pmatrix}", "{bmatrix}", "{vmatrix}", "{cases}", "{align}", "{equation}"}

// isPlainFormula reports whether all of a formula's source is drawn: it has only plain commands, and no comment.
func isPlainFormula(tex string) bool {
	for {
		i := strings.IndexAny(tex, `\%`)
		if i < 0 {
			return true
		}
		if tex[i] == '%' {
			return false
		}
		command := tex[i+1:]
		tex = strings.TrimLeftFunc(command, isASCIILetter)
		switch name := command[:len(command)-len(tex)]; name {
		case "":
			// A negative space piles text up, and the brackets after a line break are not drawn.
			if tex == "" || tex[0] == '!' || strings.HasPrefix(tex, `\[`) {
				return false
			}
			tex = tex[1:]
		case "begin", "end":
			if !slices.ContainsFunc(plainEnvironments, func(plain string) bool { return strings.HasPrefix(tex, plain) }) {
				return false
			}
		default:
			if !strings.Contains(plainCommands, " "+name+" ") {
				return false
			}
		}
	}
}

// withoutHiddenMath puts a note in place of a paragraph's formulas, unless all of them are plain.
// GitHub does not publish how it pairs dollar signs, so it judges all that lies between
// the first that could open a formula and the last that could close one.
func withoutHiddenMath(pieces []piece) []piece {
	first := slices.IndexFunc(pieces, func(p piece) bool { return p.opensMath })
	last := len(pieces) - 1
	for last > first && !pieces[last].closesMath {
		last--
	}
	if first < 0 || last == first || isPlainFormula(formulaSource(pieces[first:last+1])) {
		return pieces
	}
	return slices.Concat(pieces[:first], []piece{{text: formulaNote}}, pieces[last+1:])
}

// formulaSource returns what TeX could be given of some pieces, of which the first is a dollar sign.
func formulaSource(pieces []piece) string {
	var tex strings.Builder
	var inFormula, mayNest bool
	for i, p := range pieces {
		afterDollar := i > 0 && pieces[i-1].text == "$"
		switch {
		case p.text == "$":
			mayNest = mayNest || afterDollar
			inFormula = p.opensMath || mayNest
			tex.WriteString(p.text)
		case p.literal && !afterDollar && !mayNest: // Code is a formula only when it is written as $`x`$.
		case inFormula || p.literal:
			mayNest = mayNest || strings.Count(p.text, "{") != strings.Count(p.text, "}")
			tex.WriteString(p.text)
		default: // Between two formulas, a percent sign starts no comment.
			tex.WriteString(strings.ReplaceAll(p.text, "%", ""))
		}
	}
	return tex.String()
}
