package main

import (
	"context"
	"fmt"

	"github.com/warren-operator/warren/api/v1alpha1"
)

func queuesByArguments(ctx context.Context, b *bench) ([]result, error) {
	count := b.size(1000)
	row, err := b.queuesToReady(ctx, sampleQueues(count, v1alpha1.ApplyAsArguments))
	row.work = fmt.Sprintf("%d queues with arguments, to Ready", count)
	return []result{row}, err
}
