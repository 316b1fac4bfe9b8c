package match

import "strconv"

// Printable makes a publisher's text, such as a message ID, safe for a status
// and a terminal. Text that is not safe as it is comes back quoted and escaped.
func Printable(text string) string {
	for _, r := range text {
		if !strconv.IsPrint(r) || r == '\uFFFD' {
			return strconv.Quote(text)
		}
	}
	return text
}
