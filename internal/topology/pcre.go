package topology

import (
	"regexp"
	"strings"
)

// The pieces of PCRE that package regexp2 reads as RabbitMQ does. It takes
// many others without complaint and means something else by them, so whatever
// is not listed here makes a pattern unreadable.
const (
	literalEscape = `\\(?:[[:punct:] nrtf]|x[[:xdigit:]]{2})`
	classMember   = `(?:` + literalEscape + `|[^\\\[\]-])`
	namedClass    = `\\[dws]|\[:(?:alnum|alpha|blank|digit|lower|punct|space|upper|word|xdigit):\]`
	// A hyphen stands first, last or in a range. Elsewhere the two dialects part.
	characterClass = `\[\^?-?(?:` + classMember + `-` + classMember + `|` + classMember + `|` + namedClass + `)*-?\]`
	groupOpening   = `\(\?(?:[:=!>]|<[=!]|P?<[A-Za-z_]\w*>|[ims]*(?:-[ims]+)?[:)])`
)

var (
	quotedText = regexp.MustCompile(`(?s)^\\Q(.*?)(?:\\E|$)`)
	safePiece  = regexp.MustCompile(`^(?:` + literalEscape + `|\\[dDwWsSbBAzZ]|` + characterClass + `|` + groupOpening +
		`|(?:[*+?]|\{[0-9]+(?:,[0-9]*)?\})\??|[^\\\[{*+?])`)
	// A brace is itself where it cannot be taken for a count, which newer PCRE spells in more ways.
	plainBrace = regexp.MustCompile(`^\{[^0-9,\s]`)
	// What these match beyond ASCII depends on the character tables that Erlang was built with.
	needsTables = regexp.MustCompile(`\\[wWsSbB]|\[:|\(\?[ms]*i.*(?:\\x|[^[:ascii:]])`)
)

// translatePCRE gives a pattern for regexp2 that matches what the PCRE pattern does, or false if it cannot be sure of that.
func translatePCRE(pattern string) (string, bool) {
	var translated strings.Builder
	repeatable := false
	for rest := string(bytesAsRunes(pattern)); rest != ""; {
		if quoted := quotedText.FindStringSubmatch(rest); quoted != nil {
			translated.WriteString(regexp.QuoteMeta(quoted[1]))
			rest, repeatable = rest[len(quoted[0]):], quoted[1] != ""
			continue
		}
		piece := safePiece.FindString(rest)
		switch {
		case piece == "" && plainBrace.MatchString(rest):
			translated.WriteByte('\\')
			piece, repeatable = "{", true
		case piece == "", piece == "[]", piece == "[^]", strings.HasPrefix(piece, "[:"):
			return "", false
		case strings.Contains("*+?{", piece[:1]):
			if !repeatable {
				return "", false // A possessive quantifier, a verb such as (*UTF8), or a group of an unlisted kind.
			}
			repeatable = false
		default:
			repeatable = !strings.Contains("(|^$", piece[:1])
		}
		translated.WriteString(piece)
		rest = rest[len(piece):]
	}
	return translated.String(), true
}

// bytesAsRunes lets a pattern see bytes, not characters, as it does in RabbitMQ.
func bytesAsRunes(s string) []rune {
	runes := make([]rune, len(s))
	for i := range len(s) {
		runes[i] = rune(s[i])
	}
	return runes
}
