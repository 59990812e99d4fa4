package keyring

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/interlock/interlock/adapters/kit/internal/lease"
	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/settings"
)

// Pair is a component's credentials. Either may be nil.
type Pair struct {
	Read, Write *Slot
	memory      *memory
}

// Slot hands out one credential.
type Slot struct {
	Reference string
	// Acquire returns a lease to release, or an error that reads on from the reference.
	Acquire func(context.Context) (*lease.Lease, error)
	keeper  *lease.Keeper // nil for a variable or a file
}

// Add takes on a component. Retire is called for each value that has lost its
// last call, and disconnect by Close, even if Add fails. Either may be nil.
func (k *Keyring) Add(credentials adapterconfig.Credentials, at settings.Value, retire func(string), disconnect func() error) (_ *Pair, err error) {
	pair, tally := &Pair{memory: &k.memory}, k.tally(retire, disconnect)
	if pair.Read, err = k.slot(credentials.Read, at.At("read"), tally); err != nil {
		return nil, err
	}
	pair.Write, err = k.slot(credentials.Write, at.At("write"), tally)
	return pair, err
}

func (k *Keyring) slot(credential *adapterconfig.Credential, at settings.Value, tally *lease.Tally) (*Slot, error) {
	switch {
	case credential == nil:
		return nil, nil
	case credential.Entra == nil:
		return k.stored(credential.Stored(), tally), nil
	}
	client, err := httpClient(credential.Entra.CAFile)
	if err != nil {
		return nil, at.At("entra", "ca_file").Errorf("%w", err)
	}
	clientSecret := k.stored(credential.Stored(), k.tally(nil, nil))
	return k.leased(credential.Reference(), entraTokens(credential.Entra, clientSecret, client), tally), nil
}

func (k *Keyring) stored(secret adapterconfig.Secret, tally *lease.Tally) *Slot {
	if secret.Vault != "" {
		return k.leased(secret.Reference(), k.vault.Secret(secret.Vault, secret.Field, secret.Request), tally)
	}
	// The redactor learns it before its first use. If it is missing, the call that needs it says so.
	_, _ = k.read(secret)
	return &Slot{Reference: secret.Reference(), Acquire: lease.NewReader(func() (string, error) { return k.read(secret) }, tally).Acquire}
}

func (k *Keyring) leased(reference string, source lease.Source, tally *lease.Tally) *Slot {
	keeper := k.keep(reference, k.remembering(source), tally)
	return &Slot{reference, keeper.Acquire, keeper}
}

func (s *Slot) isLeased() bool { return s != nil && s.keeper != nil }

// Start fetches the leases ahead of the first call, and doesn't wait.
func (p *Pair) Start() {
	for _, slot := range []*Slot{p.Read, p.Write} {
		if slot.isLeased() {
			slot.keeper.Start()
		}
	}
}

// Leases tells how the leased credentials stand.
func (p *Pair) Leases() (leases []*adapterv1.Lease) {
	if p.Read.isLeased() {
		leases = append(leases, p.describe("read", p.Read.keeper.Status()))
	}
	if p.Write.isLeased() {
		leases = append(leases, p.describe("write", p.Write.keeper.Status()))
	}
	return leases
}

func (p *Pair) describe(use string, status lease.Status) *adapterv1.Lease {
	out := &adapterv1.Lease{Use: use}
	if !status.Issued.IsZero() {
		out.Issued, out.Expires = timestamppb.New(status.Issued), timestamppb.New(status.Expires)
	}
	if status.Problem != nil {
		out.Problem = "it " + p.memory.Redactor().Text(status.Problem.Error())
	}
	return out
}
