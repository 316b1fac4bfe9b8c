package topology

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/warren-operator/warren/api/v1alpha1"
)

func TestInForce(t *testing.T) {
	const argument, policy, operator = v1alpha1.SourceArgument, v1alpha1.SourcePolicy, v1alpha1.SourceOperatorPolicy
	for name, c := range map[string]struct {
		queueType, key                   string
		before4                          bool
		argument, policy, operator, want Value
		source                           v1alpha1.SettingSource
	}{
		"a lower policy wins":                    {Classic, KeyMessageTTL, false, "10", "5", "", "5", policy},
		"a higher policy loses":                  {Classic, KeyMessageTTL, false, "10", "50", "", "10", argument},
		"the argument is named in a tie":         {Quorum, KeyMaxLength, false, "10", "10", "10", "10", argument},
		"zero is a limit":                        {Classic, KeyMaxLength, false, "10", "0", "", "0", policy},
		"an operator policy lowers":              {Classic, KeyMaxLengthBytes, false, "10", "5", "2", "2", operator},
		"an operator policy does not raise":      {Classic, KeyExpires, false, "", "5", "20", "5", policy},
		"no limit loses as an argument":          {Quorum, KeyDeliveryLimit, false, "-1", "5", "", "5", policy},
		"no limit loses as an operator policy":   {Quorum, KeyDeliveryLimit, false, "", "5", "-1", "5", policy},
		"the dead-letter argument wins":          {Quorum, KeyDeadLetterExchange, false, `""`, `"dlx"`, "", `""`, argument},
		"classic overflow goes by argument":      {Classic, KeyOverflow, false, dropHead, rejectPublish, rejectPublish, dropHead, argument},
		"quorum overflow goes by policy":         {Quorum, KeyOverflow, false, dropHead, rejectPublish, "", rejectPublish, policy},
		"an operator policy's overflow wins":     {Classic, KeyOverflow, false, "", rejectPublish, dropHead, dropHead, operator},
		"quorum queues lack reject-publish-dlx":  {Quorum, KeyOverflow, false, rejectPublish, rejectPublishDLX, "", dropHead, policy},
		"on 4 the shorter quorum expiry wins":    {Quorum, KeyExpires, false, "10", "50", "", "10", argument},
		"on 3 the policy's quorum expiry wins":   {Quorum, KeyExpires, true, "10", "50", "", "50", policy},
		"on 3 the shorter classic expiry wins":   {Classic, KeyExpires, true, "10", "50", "", "10", argument},
		"on 3 a quorum expiry may be left alone": {Quorum, KeyExpires, true, "10", "", "", "10", argument},
	} {
		sources := Sources{
			Declaration: Declaration{Type: c.queueType, Arguments: Table{Argument(c.key): c.argument}},
			Policy:      Table{c.key: c.policy}, OperatorPolicy: Table{c.key: c.operator}, Before4: c.before4,
		}
		NewWithT(t).Expect(sources.Settings()).To(Equal([]Setting{{c.key, c.want, c.source}}), name)
	}
}

func FuzzLowestLimitIsInForce(f *testing.F) {
	f.Add(uint32(3), uint32(2), uint32(1))
	f.Add(uint32(0), uint32(1<<31), uint32(7))
	f.Fuzz(func(t *testing.T, argument, policy, operator uint32) {
		sources := Sources{
			Declaration: Declaration{Arguments: Table{Argument(KeyMaxLength): Int(int64(argument))}},
			Policy:      Table{KeyMaxLength: Int(int64(policy))}, OperatorPolicy: Table{KeyMaxLength: Int(int64(operator))},
		}
		NewWithT(t).Expect(sources.InForce(KeyMaxLength).Value).To(Equal(Int(int64(min(argument, policy, operator)))))
	})
}
