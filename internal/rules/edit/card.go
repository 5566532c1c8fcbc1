package edit

import "regexp/syntax"

// The lengths of card numbers, and of the groups in which they are written.
const (
	fewestDigits     = 13
	mostDigits       = 19
	fewestFirstGroup = 4
	fewestInnerGroup = 3
)

var cardClue = func() clue {
	tree, err := syntax.Parse(`[2-6]\d{3}[\d -]{9}`, syntax.Perl)
	if err != nil {
		panic(err)
	}
	return clueOf(tree)
}()

// findCards reports each number that begins as payment cards do and passes Luhn's check.
// It tries every run of groups, so other numbers beside a card do not hide it.
func findCards(text []byte, found func(from, to int)) {
	for from, c := range text {
		if c < '2' || c > '6' || !beginsNumber(text[:from]) {
			continue
		}
		var room [mostDigits + 1]byte
		digits, fewest := room[:0], fewestFirstGroup
		for i := from; ; i++ {
			groupStart := i
			for ; i < len(text) && isDigit(text[i]) && len(digits) <= mostDigits; i++ {
				digits = append(digits, text[i]-'0')
			}
			if i == groupStart || len(digits) > mostDigits || i < len(text) && isLetter(text[i]) {
				break
			}
			if len(digits) >= fewestDigits && passesLuhn(digits) {
				found(from, i)
			}
			if i-groupStart < fewest || i == len(text) || text[i] != ' ' && text[i] != '-' {
				break
			}
			fewest = fewestInnerGroup
		}
	}
}

// beginsNumber reports whether digits after the given text stand alone. Within a word
// or after a decimal point they are part of an ID or a fraction, but an escape such as
// %20 or \n is no word.
func beginsNumber(before []byte) bool {
	back := func(n int) byte {
		if n > len(before) {
			return ' '
		}
		return before[len(before)-n]
	}
	if c := back(1); isDigit(c) || isLetter(c) {
		return back(3) == '%' || back(2) == '\\'
	}
	return back(1) != '.' || !isDigit(back(2))
}

func passesLuhn(digits []byte) bool {
	sum := 0
	for i, d := range digits {
		if (len(digits)-i)%2 == 0 {
			d = 2*d%10 + 2*d/10
		}
		sum += int(d)
	}
	return sum%10 == 0
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }
