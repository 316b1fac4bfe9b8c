// Package validation_test checks the CRDs' rules on a real API server. Each
// kind has a file that adds its cases to kinds.
package validation_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

// kinds holds the cases of each kind, by the kind's name.
var kinds = map[string]cases{}

type cases struct {
	accepted []change
	refused  []refusal
}

// change creates an object, or edits one if from is set. Specs are YAML, and "null" leaves spec out.
type change struct {
	name string // metadata.name, where it matters
	from string
	spec string
}

// refusal is a change that the API server must refuse.
type refusal struct {
	change
	// field is where the rule sits, such as spec.bindings[].exchange. It is empty for the root.
	field string
	// message is part of what the user is told.
	message string
}

func refuse(spec, field, message string) refusal {
	return refusal{change{spec: spec}, field, message}
}

func refuseEdit(from, to, field, message string) refusal {
	return refusal{change{from: from, spec: to}, field, message}
}

func TestAPIServer(t *testing.T) {
	kubernetes, err := stack.StartKubernetes(t.Context())
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { NewWithT(t).Expect(kubernetes.Stop()).To(Succeed()) })

	for kind, cases := range kinds {
		for _, accepted := range cases.accepted {
			t.Run(fmt.Sprintf("%s accepts %.80s", kind, accepted.spec), func(t *testing.T) {
				g := NewWithT(t)
				g.Expect(accepted.apply(t, kubernetes.Client, kind)).To(Succeed())

				// One stored value that Go cannot decode would hide every object of its kind from the operator.
				list, err := kubernetes.Client.Scheme().New(v1alpha1.GroupVersion.WithKind(kind + "List"))
				g.Expect(err).NotTo(HaveOccurred())
				g.Expect(kubernetes.Client.List(t.Context(), list.(client.ObjectList))).To(Succeed())
			})
		}
		for _, refused := range cases.refused {
			t.Run(fmt.Sprintf("%s refuses %.80s", kind, refused.spec), func(t *testing.T) {
				g := NewWithT(t)
				err := refused.apply(t, kubernetes.Client, kind)
				g.Expect(err).To(MatchError(apierrors.IsInvalid, "Invalid"))
				g.Expect(causes(err)).To(ContainElement(And(
					HaveField("Field", refused.field),
					HaveField("Message", ContainSubstring(refused.message)),
				)))
			})
		}
	}
}

func (c change) apply(t *testing.T, k8s client.Client, kind string) error {
	g := NewWithT(t)
	object := c.object(g, kind, cmp.Or(c.from, c.spec))
	err := k8s.Create(t.Context(), object)
	if c.from == "" {
		return err
	}
	g.Expect(err).NotTo(HaveOccurred())
	edited := c.object(g, kind, c.spec)
	edited.SetName(object.GetName())
	edited.SetResourceVersion(object.GetResourceVersion())
	return k8s.Update(t.Context(), edited)
}

func (c change) object(g Gomega, kind, spec string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	manifest := fmt.Sprintf("apiVersion: %s\nkind: %s\nspec: %s", v1alpha1.GroupVersion, kind, spec)
	g.Expect(yaml.Unmarshal([]byte(manifest), object)).To(Succeed())
	object.SetNamespace(metav1.NamespaceDefault)
	object.SetName(c.name)
	object.SetGenerateName("case-")
	return object
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// causes lists what the API server objected to, with fields spelled as in refusal.
func causes(err error) []metav1.StatusCause {
	causes := err.(apierrors.APIStatus).Status().Details.Causes
	for i := range causes {
		causes[i].Field = listIndex.ReplaceAllString(strings.TrimPrefix(causes[i].Field, "<nil>"), "[]")
	}
	return causes
}

func TestEveryRuleHasACase(t *testing.T) {
	g := NewWithT(t)
	paths, err := filepath.Glob(stack.RepoPath("config/crd/bases/*.yaml"))
	g.Expect(paths, err).NotTo(BeEmpty())

	for _, path := range paths {
		manifest, err := os.ReadFile(path)
		g.Expect(err).NotTo(HaveOccurred())
		var crd apiextensionsv1.CustomResourceDefinition
		g.Expect(yaml.Unmarshal(manifest, &crd)).To(Succeed())
		kind := crd.Spec.Names.Kind

		for _, version := range crd.Spec.Versions {
			visitRules("", *version.Schema.OpenAPIV3Schema, func(field string, rule apiextensionsv1.ValidationRule) {
				tested := slices.ContainsFunc(kinds[kind].refused, func(r refusal) bool {
					return r.field == field && r.message != "" && strings.Contains(rule.Message+rule.MessageExpression, r.message)
				})
				if !tested {
					t.Errorf("%s has no case for the rule on %q that says %q", kind, field, rule.Message)
				}
			})
		}
	}
}

func visitRules(field string, schema apiextensionsv1.JSONSchemaProps, visit func(string, apiextensionsv1.ValidationRule)) {
	for _, rule := range schema.XValidations {
		visit(strings.TrimPrefix(field+rule.FieldPath, "."), rule)
	}
	for name, property := range schema.Properties {
		visitRules(field+"."+name, property, visit)
	}
	if schema.Items != nil && schema.Items.Schema != nil {
		visitRules(field+"[]", *schema.Items.Schema, visit)
	}
	if schema.AdditionalProperties != nil && schema.AdditionalProperties.Schema != nil {
		visitRules(field+"[]", *schema.AdditionalProperties.Schema, visit)
	}
}
