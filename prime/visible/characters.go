package visible

import (
	"strings"
	"unicode"
)

const (
	byteOrderMark = "\ufeff"
	nonJoiner     = '\u200c'
	joiner        = '\u200d'
	textStyle     = '\ufe0e'
	emojiStyle    = '\ufe0f'
	keycap        = '\u20e3'
	blackFlag     = '\U0001f3f4'
	noBreakSpace  = '\u00a0'
	wideSpace     = '\u3000'
	blankBraille  = '\u2800'
	blankNotehead = '\U0001d159'
	objectStandIn = '\ufffc'
)

// flagTags follow a black flag to make those of England, Scotland and Wales. No other run of tags is drawn.
var flagTags = []string{
	"\U000e0067\U000e0062\U000e0065\U000e006e\U000e0067\U000e007f",
	"\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
	"\U000e0067\U000e0062\U000e0077\U000e006c\U000e0073\U000e007f",
}

// joiningScripts are those whose spelling needs a joiner or a non-joiner.
var joiningScripts = []*unicode.RangeTable{
	unicode.Arabic, unicode.Syriac, unicode.Nko, unicode.Mongolian, unicode.Devanagari, unicode.Bengali, unicode.Gurmukhi,
	unicode.Gujarati, unicode.Oriya, unicode.Tamil, unicode.Telugu, unicode.Kannada, unicode.Malayalam, unicode.Sinhala,
	unicode.Myanmar, unicode.Khmer,
}

// printable returns the characters of a text that are drawn, or that shape a neighbour which is.
// Unusual spaces become plain ones, since a choice among them can spell a message.
func printable(text string) string {
	var out strings.Builder
	runes := []rune(text)
	for i, r := range runes {
		var before, after rune
		if i > 0 {
			before = runes[i-1]
		}
		if i+1 < len(runes) {
			after = runes[i+1]
		}
		if r == joiner && before == emojiStyle && i > 1 && isPictograph(runes[i-2]) {
			before = runes[i-2]
		}
		switch {
		case r == '\n' || r == '\t' || r == noBreakSpace || r == wideSpace:
			out.WriteRune(r)
		case unicode.IsSpace(r) || r == blankBraille || r == blankNotehead:
			out.WriteByte(' ')
		case r == blackFlag:
			out.WriteRune(r)
			out.WriteString(flagTagsAt(runes[i+1:]))
		case isDrawn(r) || shapes(before, r, after):
			out.WriteRune(r)
		}
	}
	return out.String()
}

func flagTagsAt(runes []rune) string {
	const tagsInFlag = 6
	start := string(runes[:min(len(runes), tagsInFlag)])
	for _, tags := range flagTags {
		if start == tags {
			return tags
		}
	}
	return ""
}

func isDrawn(r rune) bool {
	if r < unicode.MaxASCII {
		return r >= ' '
	}
	if r == objectStandIn || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
		return false
	}
	return unicode.IsGraphic(r) || isPictograph(r) || unicode.Is(unicode.Prepended_Concatenation_Mark, r)
}

// shapes reports whether an undrawn character changes how its neighbours look. Of a run of them, at most the first does.
func shapes(before, r, after rune) bool {
	switch r {
	case textStyle, emojiStyle:
		return isPictograph(before) || after == keycap && strings.ContainsRune("0123456789#*", before)
	case joiner:
		return isPictograph(before) && isPictograph(after) || joins(before, after)
	case nonJoiner:
		return joins(before, after)
	}
	return unicode.Is(unicode.Mongolian, r) && unicode.Is(unicode.Mongolian, before) && unicode.IsLetter(before)
}

// joins reports whether a joiner belongs between two characters. It may end a word, as in Malayalam, or follow a vowel mark.
func joins(before, after rune) bool {
	if !isDrawn(before) {
		return false
	}
	return unicode.In(before, joiningScripts...) || unicode.IsMark(before) && unicode.In(after, joiningScripts...)
}

// isPictograph takes in the whole of the emoji blocks, since new emoji are in use before Go's tables have them.
func isPictograph(r rune) bool {
	if r >= 0x1f000 && r <= 0x1faff || strings.ContainsRune("‼⁉ℹ↔⤴⤵◻◼◽◾〰〽", r) {
		return true
	}
	return unicode.Is(unicode.So, r) && r != blankBraille && r != blankNotehead && r != objectStandIn
}
