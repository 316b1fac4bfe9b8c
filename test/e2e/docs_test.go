package e2e_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/warren-operator/warren/test/stack"
)

var (
	codeBlock    = regexp.MustCompile("(?ms)^( *)```(\\w*)\n(.*?)^ *```$")
	hereDocument = regexp.MustCompile(`(?ms)<<'?EOF'?[^\n]*\n(.*?)^EOF$`)
	wholeObject  = regexp.MustCompile(`(?m)^(apiVersion|kind):`)

	// foreignGroups have no CRDs in the test cluster, so their manifests are only decoded.
	foreignGroups = []string{"argoproj.io", "rabbitmq.com", "monitoring.coreos.com", "kustomize.config.k8s.io"}
)

var _ = Describe("The manual", anyVersion, func() {
	It("has only manifests that the API server accepts", func() {
		namespace, accepted := must(servers.Kubernetes.NewNamespace(ctx, "docs")), 0
		for file, manifests := range publishedManifests() {
			for _, manifest := range manifests {
				if !wholeObject.MatchString(manifest) {
					Expect(yaml.YAMLToJSONStrict([]byte(manifest))).Error().NotTo(HaveOccurred(), "%s has:\n%s", file, manifest)
					continue
				}
				objects, err := objectsIn(manifest)
				Expect(err).NotTo(HaveOccurred(), "%s has:\n%s", file, manifest)
				for _, object := range objects {
					if slices.Contains(foreignGroups, object.GroupVersionKind().Group) {
						continue
					}
					object.SetNamespace(namespace)
					err := k8s.Create(ctx, object, client.DryRunAll, client.FieldValidation("Strict"))
					Expect(client.IgnoreAlreadyExists(err)).To(Succeed(), "%s has:\n%s", file, manifest)
					accepted++
				}
			}
		}
		Expect(accepted).To(BeNumerically(">", 15), "the search for manifests is broken")
	})

	It("has a quick start that works as written", func() {
		t, page := newEmptyCluster(), repoFile("docs/quick-start.md")
		settings := map[string]string{
			"IMAGE":          "registry.example.com/warren",
			"ADMIN":          rabbitMQ.Admin.Name + ":" + rabbitMQ.Admin.Password,
			"API":            rabbitMQ.Plain.ManagementURL() + "/api",
			"MANAGEMENT_URL": rabbitMQ.Plain.ManagementURL(),
			"AMQP_URL":       rabbitMQ.Plain.AMQPURL(),
		}
		// The first block is the one that a reader edits.
		blocks := codeBlocks(page, "sh")
		Expect(strings.Count(blocks[0], "\n")).To(Equal(len(settings)))
		for name, value := range settings {
			Expect(blocks[0]).To(MatchRegexp(`(?m)^%s=`, name))
			t.export(name, value)
		}
		vhost := rabbitMQ.Vhost("shop")
		DeferCleanup(vhost.Delete)
		DeferCleanup(rabbitMQ.DeleteUser, "warren")

		// No kubelet stops the operator when its Deployment goes, so the script pauses there.
		script := strings.Join(blocks[1:], "\n")
		uninstall := strings.Index(script, "helm uninstall")
		operator, output := t.install(systemNamespace, "warren", script[:uninstall])
		Expect(operator.Stop()).To(Succeed())
		t.run(script[uninstall:])

		// The page shows what the commands print, less the columns that vary.
		for _, shown := range codeBlocks(page, "text") {
			for line := range strings.Lines(shown) {
				Expect(strings.Join(strings.Fields(output), " ")).To(ContainSubstring(strings.Join(strings.Fields(line), " ")), output)
			}
		}
		Expect(vhost.Drain("orders")).To(HaveExactElements(
			HaveField("Body", MatchJSON(`{"order": 1}`)), HaveField("Body", MatchJSON(`{"order": 3}`))))
	})
})

// publishedManifests gives the YAML in the manual, the samples and the examples, by file.
func publishedManifests() map[string][]string {
	GinkgoHelper()
	manifests := map[string][]string{}
	for _, file := range repoFiles("README.md", "docs/*.md", "docs/*/*.md") {
		page := repoFile(file)
		manifests[file] = codeBlocks(page, "yaml", "yml")
		for _, script := range codeBlocks(page, "sh", "bash", "shell", "console") {
			for _, match := range hereDocument.FindAllStringSubmatch(script, -1) {
				if wholeObject.MatchString(match[1]) {
					manifests[file] = append(manifests[file], match[1])
				}
			}
		}
	}
	for _, file := range repoFiles("config/samples/*.yaml", "config/samples/*/*.yaml", "examples/argocd/*.yaml", "examples/argocd/*/*.yaml") {
		manifests[file] = []string{repoFile(file)}
	}
	return manifests
}

// codeBlocks gives a page's fenced blocks in some languages, without the indentation of their fences.
func codeBlocks(page string, languages ...string) []string {
	var blocks []string
	for _, match := range codeBlock.FindAllStringSubmatch(page, -1) {
		if indentation, language, code := match[1], match[2], match[3]; slices.Contains(languages, language) {
			blocks = append(blocks, strings.ReplaceAll("\n"+code, "\n"+indentation, "\n")[1:])
		}
	}
	return blocks
}

// repoFiles lists the files that match patterns. Both are relative to the repository's root.
func repoFiles(patterns ...string) []string {
	GinkgoHelper()
	var files []string
	for _, pattern := range patterns {
		for _, path := range must(filepath.Glob(stack.RepoPath(pattern))) {
			files = append(files, must(filepath.Rel(stack.RepoPath("."), path)))
		}
	}
	return files
}
