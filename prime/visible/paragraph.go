package visible

import "strings"

// A piece is a part of a paragraph. Each dollar sign in prose is a piece of its own.
type piece struct {
	text       string
	literal    bool // It is code or an address, not prose.
	opensMath  bool
	closesMath bool
}

// A paragraph gathers inline text, and collapses its spaces as a browser does.
type paragraph struct {
	pieces []piece
	shown  int    // The number of pieces that are more than spacing or markup.
	gap    string // The spacing to write before the next piece.
}

func (p *paragraph) add(next piece) {
	p.flushGap()
	p.pieces = append(p.pieces, next)
	p.shown++
}

func (p *paragraph) flushGap() {
	if p.gap != "" && p.shown > 0 {
		p.pieces = append(p.pieces, piece{text: p.gap})
	}
	p.gap = ""
}

func (p *paragraph) addSpace() {
	if p.gap == "" {
		p.gap = " "
	}
}

func (p *paragraph) addBreak() { p.gap = "\n" }

// addProse adds the text of one node. A dollar sign is judged by its neighbours on the page, invisible ones included.
func (p *paragraph) addProse(text string) {
	parts := strings.Split(text, "$")
	p.addWords(parts[0])
	for i := 1; i < len(parts); i++ {
		before, after := parts[i-1], parts[i]
		doubled := before == "" || after == ""
		p.add(piece{
			text:       "$",
			opensMath:  doubled || !isWordByte(before[len(before)-1]),
			closesMath: doubled || !isWordByte(after[0]),
		})
		p.addWords(after)
	}
}

func isWordByte(b byte) bool { return isASCIILetter(rune(b)) || b >= '0' && b <= '9' }

func (p *paragraph) addWords(text string) {
	text = strings.Map(plainSpace, printable(text))
	if strings.HasPrefix(text, " ") {
		p.addSpace()
	}
	if words := strings.Fields(text); len(words) > 0 {
		p.add(piece{text: strings.Join(words, " ")})
	}
	if strings.HasSuffix(text, " ") {
		p.addSpace()
	}
}

func plainSpace(r rune) rune {
	if r == '\n' || r == '\t' || r == noBreakSpace || r == wideSpace {
		return ' '
	}
	return r
}

// reserve adds an empty piece, to be filled with markup if anything is shown after it, and returns its index.
func (p *paragraph) reserve() int {
	p.flushGap()
	p.pieces = append(p.pieces, piece{})
	return len(p.pieces) - 1
}

// enclose puts markup around the pieces from a reserved one on.
func (p *paragraph) enclose(start int, before, after string) {
	p.pieces[start].text = before
	p.pieces = append(p.pieces, piece{text: after, literal: true})
}

func join(pieces []piece) string {
	var out strings.Builder
	for _, p := range pieces {
		out.WriteString(p.text)
	}
	return out.String()
}

func (p *paragraph) String() string { return strings.TrimSpace(join(withoutHiddenMath(p.pieces))) }
