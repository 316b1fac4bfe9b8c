package controllers

import (
	"cmp"
	"context"
	"errors"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/topology"
)

// claim turns a RetryPolicy into what it asks of the broker. problem is what is wrong with its target, if anything.
func (k retryPolicies) claim(
	ctx context.Context, obj *v1alpha1.RetryPolicy, queue string, problem *topology.Verdict, at location,
) (topology.RetryClaim, error) {
	spec := &obj.Spec
	claim := topology.RetryClaim{
		Target:      queue,
		OnExhausted: cmp.Or(spec.OnExhausted, v1alpha1.FatePark), OnExpired: cmp.Or(spec.OnExpired, v1alpha1.FateDrop),
		ParkingQueue: string(spec.Parking.QueueName), ParkingSettings: topology.Table{},
		DeleteParking: spec.Parking.DeletionPolicy == v1alpha1.DeletionDelete,
		Stored:        readRetryRecord(&obj.Status),
	}
	var invalid error
	claim.Waits, invalid = spec.Schedule()
	invalid = cmp.Or(invalid, addDuration(claim.ParkingSettings, topology.KeyMessageTTL, spec.Parking.MessageTTL))
	if claim.ParkingQueue == queue {
		invalid = errors.New("parking.queueName is the queue itself, where a failed message would loop: name another queue")
	}
	if invalid != nil {
		// A deletion may still have to mend the ladder, and then keeps to what was last in force.
		claim.Waits, claim.ParkingQueue, claim.OnExhausted = claim.Stored.Waits, claim.Stored.ParkingQueue, v1alpha1.FatePark
	}
	denied, err := splitDenial(k.checkRetryClaim(ctx, at, obj.Namespace, &claim))
	claim.Claim = claimOf(kindRetryPolicy, obj, spec.Suspend, denied, invalid)
	if !claim.Deleting {
		claim.Frozen = cmp.Or(claim.Frozen, problem)
	}
	return claim, err
}

func readRetryRecord(status *v1alpha1.RetryPolicyStatus) topology.RetryRecord {
	record := topology.RetryRecord{
		ParkingQueue: status.ParkingQueue, WaitQueues: status.WaitQueues, Draining: status.Draining,
		Guarantee: status.Guarantee, AppliedGeneration: status.AppliedGeneration,
	}
	for _, spelled := range status.Schedule {
		if wait, err := v1alpha1.Duration(spelled).Parse(); err == nil {
			record.Waits = append(record.Waits, wait)
		}
	}
	return record
}
