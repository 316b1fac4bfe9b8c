package topology

import (
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"
)

func TestDeriveKeepsANameThatFits(t *testing.T) {
	longest := strings.Repeat("q", MaxNameBytes-len(".dlx"))
	NewWithT(t).Expect(Derive(longest, ".dlx")).To(Equal(longest + ".dlx"))
}

func TestDigestTellsWhereItsPartsEnd(t *testing.T) {
	NewWithT(t).Expect(Digest("ab", "c")).NotTo(Equal(Digest("a", "bc")))
}

func FuzzDerive(f *testing.F) {
	for _, seed := range []string{"orders", strings.Repeat("q", 254), strings.Repeat("é", 127), "x" + strings.Repeat("🐇", 63)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, stem string) {
		if !utf8.ValidString(stem) {
			t.Skip()
		}
		g := NewWithT(t)
		for _, suffix := range []string{".dlx", ".retry.49-2999d23h59m59s999ms-classic~0123456789"} {
			derived := Derive(stem+"a", suffix)
			g.Expect(len(derived)).To(BeNumerically("<=", MaxNameBytes))
			g.Expect(derived).To(And(HaveSuffix(suffix), Satisfy(utf8.ValidString)))
			g.Expect(derived).NotTo(Equal(Derive(stem+"b", suffix)))
		}
	})
}
