package match

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	maxExpressionLength = 4096
	maxNesting          = 32
	// costLimit is what an expression may spend on one message. It allows three searches through 16 MiB.
	costLimit = 2_000_000
	// timeLimit ends the loops that are slower than their cost says.
	timeLimit = 5 * time.Second
)

// InvalidExpression is a fault in an expression, with its place.
type InvalidExpression struct {
	// Line and Column count from 1.
	Line, Column int
	Problem      string
}

func (e *InvalidExpression) Error() string {
	return fmt.Sprintf("match.expression, line %d, column %d: %s", e.Line, e.Column, e.Problem)
}

var environment = sync.OnceValues(func() (*cel.Env, error) {
	table := cel.MapType(cel.StringType, cel.DynType)
	return cel.NewEnv(
		cel.Variable("properties", table),
		cel.Variable("headers", table),
		cel.Variable("routingKey", cel.StringType),
		cel.Variable("exchange", cel.StringType),
		cel.Variable("body", cel.StringType),
		cel.Variable("json", cel.DynType),
		cel.Variable("deaths", cel.ListType(table)),
		cel.OptionalTypes(),
		cel.CrossTypeNumericComparisons(true),
		cel.ParserExpressionSizeLimit(maxExpressionLength),
		cel.ParserRecursionLimit(maxNesting),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals(), propertyNames{}),
	)
})

type expression struct {
	source  string
	program cel.Program
	loops   bool
}

func compileExpression(source string) (*expression, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(source)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, &InvalidExpression{max(first.Location.Line(), 1), max(first.Location.Column(), 0) + 1, Printable(first.Message)}
	}
	if result := checked.OutputType(); !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		return nil, &InvalidExpression{1, 1, fmt.Sprintf("it gives %s, and must give true or false", result)}
	}
	program, err := env.Program(checked, cel.CostLimit(costLimit), cel.InterruptCheckFrequency(100), cel.EvalOptions(cel.OptOptimize),
		cel.CostTrackerOptions(searchCost(overloads.ContainsString), searchCost(overloads.MatchesString), searchCost(overloads.Matches)))
	if err != nil {
		return nil, &InvalidExpression{1, 1, Printable(err.Error())}
	}
	loops := ast.MatchDescendants(ast.NavigateAST(checked.NativeRep()), ast.KindMatcher(ast.ComprehensionKind))
	return &expression{source, program, len(loops) > 0}, nil
}

// searchCost charges a search by the length of its text. CEL multiplies that by the length of what is sought.
func searchCost(overload string) interpreter.CostTrackerOption {
	return interpreter.OverloadCostTracker(overload, func(arguments []ref.Val, _ ref.Val) *uint64 {
		const bytesPerUnit = 32
		text, _ := arguments[0].(types.String)
		return new(uint64(1 + len(text)/bytesPerUnit))
	})
}

func (e *expression) holds(message *amqp.Delivery) (bool, error) {
	ctx := context.Background()
	if e.loops {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeLimit)
		defer cancel()
	}
	result, _, err := e.program.ContextEval(ctx, &variables{message: message})
	if err != nil {
		return false, e.explain(err)
	}
	verdict, isBool := result.(types.Bool)
	if !isBool {
		return false, fmt.Errorf("it gave %s in place of true or false", result.Type().TypeName())
	}
	return bool(verdict), nil
}

// explain words a failure anew, since CEL's own words quote the values that it met.
func (e *expression) explain(err error) error {
	text := err.Error()
	key, isMissing := strings.CutPrefix(text, "no such key: ")
	switch {
	case text == errNotJSON.Error(), text == errJSONTooLarge.Error():
		return errors.New(text)
	case isMissing && strings.Contains(e.source, key):
		return fmt.Errorf("the message has no %q (has() tests for that)", key)
	case isMissing, strings.HasPrefix(text, "index out of"):
		return errors.New("the message has no such key or index")
	case strings.HasPrefix(text, "no such overload"):
		return errors.New("a value has a type that the operation does not take")
	case strings.HasPrefix(text, "operation cancelled"), strings.HasPrefix(text, "operation interrupted"):
		return errors.New("it went over the cost limit")
	default:
		return errors.New("a value could not be converted or computed")
	}
}

// variables makes each variable when an expression first asks for it.
type variables struct {
	message *amqp.Delivery
	made    map[string]any
}

func (v *variables) Parent() interpreter.Activation { return nil }

func (v *variables) ResolveName(name string) (any, bool) {
	value, found := v.made[name]
	if found {
		return value, true
	}
	switch name {
	case "routingKey":
		return v.message.RoutingKey, true
	case "exchange":
		return v.message.Exchange, true
	case "body":
		value = string(v.message.Body)
	case "properties":
		value = propertiesOf(v.message)
	case "headers":
		value = headerValue(v.message.Headers)
	case "deaths":
		value = deathsOf(v.message)
	case "json":
		var err error
		if value, err = decodeJSON(v.message.Body); err != nil {
			value = types.WrapErr(err)
		} else if value == nil {
			value = types.NullValue
		}
	default:
		return nil, false
	}
	if v.made == nil {
		v.made = map[string]any{}
	}
	v.made[name] = value
	return value, true
}

// propertiesOf leaves out a missing timestamp, which would otherwise be older than everything.
func propertiesOf(message *amqp.Delivery) map[string]any {
	properties := map[string]any{
		"message_id": message.MessageId, "correlation_id": message.CorrelationId, "type": message.Type,
		"content_type": message.ContentType, "content_encoding": message.ContentEncoding,
		"reply_to": message.ReplyTo, "expiration": message.Expiration, "user_id": message.UserId, "app_id": message.AppId,
		"priority": int64(message.Priority), "delivery_mode": int64(message.DeliveryMode),
	}
	if hasTimestamp(message) {
		properties["timestamp"] = message.Timestamp
	}
	return properties
}

func deathsOf(message *amqp.Delivery) []any {
	deaths := []any{}
	for _, death := range Deaths(message.Headers) {
		entry := map[string]any{"queue": death.Queue, "reason": death.Reason, "exchange": death.Exchange, "count": death.Count}
		if death.RoutingKey != nil {
			entry["routingKey"] = *death.RoutingKey
		}
		if !death.Time.IsZero() {
			entry["time"] = death.Time
		}
		deaths = append(deaths, entry)
	}
	return deaths
}

// propertyNames finds a misspelt property before any message is taken.
type propertyNames struct{}

func (propertyNames) Name() string { return "warren.properties" }

func (propertyNames) Validate(_ *cel.Env, _ cel.ValidatorConfig, checked *ast.AST, issues *cel.Issues) {
	known := slices.Sorted(maps.Keys(propertiesOf(&amqp.Delivery{Timestamp: time.Unix(1, 0)})))
	for _, node := range ast.MatchDescendants(ast.NavigateAST(checked), ast.KindMatcher(ast.SelectKind)) {
		switch selected := node.AsSelect(); {
		case selected.Operand().AsIdent() != "properties":
		case !slices.Contains(known, selected.FieldName()):
			issues.ReportErrorAtID(node.ID(), "there is no property %s, only %s", selected.FieldName(), strings.Join(known, ", "))
		case selected.IsTestOnly() && selected.FieldName() != "timestamp":
			issues.ReportErrorAtID(node.ID(), `has() is always true here: a message without %s has "" or 0`, selected.FieldName())
		}
	}
}
