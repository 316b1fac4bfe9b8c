package main

import (
	"context"
	"fmt"

	"github.com/warren-operator/warren/api/v1alpha1"
)

func queuesByPolicy(ctx context.Context, b *bench) ([]result, error) {
	count := b.size(1000)
	row, err := b.queuesToReady(ctx, sampleQueues(count, v1alpha1.ApplyAsPolicy))
	row.work = fmt.Sprintf("%d queues by policy, %d distinct settings, to Ready", count, min(count, distinctSettings))
	return []result{row}, err
}
