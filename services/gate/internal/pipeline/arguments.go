package pipeline

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/proto"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/redact"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/refusal"
)

const maxKeyBytes = 256

func (k *Kernel) decodeArguments(_ context.Context, p *proposal) error {
	limits := k.parts.Config.Limits
	for _, field := range [...]struct {
		name, text string
		limit      int
	}{
		{"args_json", p.request.GetArgsJson(), limits.ArgumentBytes},
		{"reason", p.request.GetReason(), audit.MaxWords},
		{"intent.goal", p.request.GetIntent().GetGoal(), audit.MaxWords},
		{"idempotency_key", p.request.GetIdempotencyKey(), maxKeyBytes},
	} {
		if len(field.text) > field.limit {
			return invalid("%s: %d bytes is over the limit of %d", field.name, len(field.text), field.limit)
		}
	}
	if err := cmp.Or(p.malformed, knowsAllOf(p.request)); err != nil {
		return err
	}
	if err := p.readIntent(); err != nil {
		return err
	}
	return k.takeArguments(p, p.request.GetArgsJson())
}

func (k *Kernel) takeArguments(p *proposal, text string) error {
	args, err := p.row.Decode(text, k.parts.Config.Limits.ArgumentDepth)
	if err != nil {
		return invalid("%s", redact.Redactor{}.Text(err.Error()))
	}
	canonical := tool.Canonical(args)
	if p.row.Effect == tool.Mutate || p.plan != nil {
		if err := storable(canonical); err != nil {
			return err
		}
	}
	p.args, p.argsJSON = args, canonical
	return nil
}

// storable is for arguments that are stored and shown exactly as they will run, and so can't be redacted.
func storable(argsJSON string) error {
	if (redact.Redactor{}).JSON(argsJSON) != argsJSON {
		return invalid("args_json: holds what looks like a token, a private key or a password in a URL; a change can't carry a secret, nor can any call that is stored")
	}
	return nil
}

// knowsAllOf refuses a field from a newer client: ignoring it could run what was meant not to run.
func knowsAllOf(message proto.Message) error {
	if len(message.ProtoReflect().GetUnknown()) > 0 {
		return invalid("the request has a field that this gate doesn't know; upgrade the gate")
	}
	return nil
}

func invalid(format string, args ...any) error {
	return refusal.New(gatev1.Code_CODE_INVALID_ARGUMENTS, format, args...)
}
