package v1alpha1_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"
)

var (
	reasonConstant = regexp.MustCompile(`\bReason\w+\s*= "(\w+)"`)
	reasonRow      = regexp.MustCompile("(?m)^\\| `([A-Z]\\w+)` \\|")
)

func TestTroubleshootingListsEveryReason(t *testing.T) {
	g := NewWithT(t)
	find := func(pattern *regexp.Regexp, files string) (found []string) {
		paths, err := filepath.Glob(files)
		g.Expect(err).NotTo(HaveOccurred())
		for _, path := range paths {
			content, err := os.ReadFile(path)
			g.Expect(err).NotTo(HaveOccurred())
			for _, match := range pattern.FindAllSubmatch(content, -1) {
				found = append(found, string(match[1]))
			}
		}
		g.Expect(found).NotTo(BeEmpty())
		return found
	}
	g.Expect(find(reasonRow, "../../docs/troubleshooting.md")).To(ConsistOf(find(reasonConstant, "*.go")),
		"docs/troubleshooting.md needs one row for each Reason constant")
}
