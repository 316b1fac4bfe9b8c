package topology

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// MaxNameBytes is the longest name that AMQP can carry.
const MaxNameBytes = 255

// Digest gives a short mark that differs for different parts.
func Digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:5])
}

// Derive appends a suffix to a queue's name. Where that is too long, the end
// of the name gives way to its digest, so that different names stay different.
func Derive(queue, suffix string) string {
	if len(queue)+len(suffix) <= MaxNameBytes {
		return queue + suffix
	}
	tail := "~" + Digest(queue) + suffix
	return strings.ToValidUTF8(queue[:MaxNameBytes-len(tail)], "") + tail
}
