// Package v1alpha1 holds Warren's kinds, their validation rules, and the names
// of the conditions and reasons that their status uses.
//
// +kubebuilder:object:generate=true
// +groupName=warren.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// Finalizer holds an object until Warren has done what its deletion asks for.
	Finalizer = "warren.dev/finalizer"

	// ReconcileAtAnnotation brings an expired queue back whenever its value changes.
	ReconcileAtAnnotation = "warren.dev/reconcile-at"
)

// GroupVersion is the API group and version of every kind in this package.
var GroupVersion = schema.GroupVersion{Group: "warren.dev", Version: "v1alpha1"}

var schemeBuilder runtime.SchemeBuilder

// AddToScheme adds Warren's kinds to a scheme.
func AddToScheme(scheme *runtime.Scheme) error {
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return schemeBuilder.AddToScheme(scheme)
}

func register(types ...runtime.Object) {
	schemeBuilder.Register(func(scheme *runtime.Scheme) error {
		scheme.AddKnownTypes(GroupVersion, types...)
		return nil
	})
}
