package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// completionTimeout is as long as a person waits after Tab.
const completionTimeout = 5 * time.Second

// completeWords offers the values of a flag. Registering fails only for a flag that does not exist.
func completeWords(command *cobra.Command, flag string, words ...string) {
	_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

func (p *plugin) completeQueues(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	kind := "ExpiringQueueList"
	if parked, _ := command.Flags().GetBool("parked"); parked {
		kind = "RetryPolicyList"
	}
	return p.completeNames(command, v1alpha1.GroupVersion.WithKind(kind), typed)
}

func (p *plugin) completeBrokers(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return p.completeNames(command, v1alpha1.GroupVersion.WithKind("BrokerList"), typed)
}

func (p *plugin) completeNamespaces(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return p.completeNames(command, corev1.SchemeGroupVersion.WithKind("NamespaceList"), typed)
}

func (p *plugin) completeNames(command *cobra.Command, kind schema.GroupVersionKind, typed string) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
	defer cancel()
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(kind)
	var names []string
	if p.connect() == nil && p.k8s.List(ctx, &list, client.InNamespace(p.namespace)) == nil {
		for _, item := range list.Items {
			if strings.HasPrefix(item.Name, typed) {
				names = append(names, item.Name)
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
