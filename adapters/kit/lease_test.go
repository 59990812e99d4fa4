package kit_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/interlock/interlock/adapters/adaptertest"
	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/internal/testbed"
)

func TestALeaseIsRenewedAndNoCallAsksVault(t *testing.T) {
	t.Parallel()
	v := newVaulted(t, "4s", "1h").withDatabase("4s", "1h")
	o := v.open(fake(spelling).adapter(), dynamicPair, adaptertest.FloorUp)
	first, calls := o.credential(), 0
	for end := time.Now().Add(5 * time.Second); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		if calls++; o.credential() != first {
			t.Fatalf("call %d got another credential: %v", calls, o.read().GetFailure())
		}
	}
	must(t, v.signsIn(first))
	asked := v.Audit().Requests
	if asked["database/creds/read"] != 1 || asked["auth/approle/login"] != 1 || asked["sys/leases/renew"] > 5 {
		t.Errorf("for %d calls Vault was asked %v", calls, asked)
	}
}

func TestANewLoginBringsNewLeasesBeforeTheOldOnesDie(t *testing.T) {
	t.Parallel()
	v := newVaulted(t, "4s", "4s").withDatabase("1h", "1h")
	o := v.open(fake(func(_ context.Context, call kit.Call) (any, error) { return nil, v.signsIn(call.Credential) }).adapter(), dynamicPair, adaptertest.FloorUp)
	await(t, "the fourth login", func() bool {
		if failure := o.read().GetFailure(); failure != nil {
			t.Fatal(failure)
		}
		return v.Audit().Requests["auth/approle/login"] >= 4
	})
	if asked := v.Audit().Requests; asked["database/creds/read"] < 3 || asked["auth/token/revoke-self"] < 2 {
		t.Errorf("Vault was asked %v", asked)
	}
}

func TestAReplacedLeaseIsRetiredAfterItsLastCallAndOnlyThenRevoked(t *testing.T) {
	t.Parallel()
	v := newVaulted(t, "1h", "1h").withDatabase("8s", "8s")
	slow, finish, retired := make(chan string), make(chan struct{}), make(chan error, 8)
	var first sync.Once
	o := v.open(fake(func(ctx context.Context, call kit.Call) (any, error) {
		var waits bool
		if first.Do(func() { waits = true }); waits {
			slow <- call.Credential
			<-finish
		}
		return spelling(ctx, call)
	}).retiring(func(credential string) {
		time.Sleep(200 * time.Millisecond) // a revocation that didn't wait would land now
		retired <- v.signsIn(credential)
	}, nil), dynamicPair, adaptertest.FloorUp)
	go o.read()
	old := <-slow
	await(t, "a new credential", func() bool { return o.credential() != old })
	if time.Sleep(400 * time.Millisecond); len(retired) > 0 {
		t.Error("it was retired under a call")
	}
	close(finish)
	if err := <-retired; err != nil {
		t.Errorf("it was revoked before it was retired: %v", err)
	}
	await(t, "the revocation", func() bool { return v.signsIn(old) != nil })
	if v.Audit().Revocations() == 0 {
		t.Error("it was left to expire")
	}
}

func TestShutdownDisconnectsAndThenRevokesEverything(t *testing.T) {
	t.Parallel()
	v := newVaulted(t, "1h", "1h").withDatabase("1h", "1h")
	var atDisconnect int
	o := v.open(fake(spelling).retiring(nil, func() error {
		time.Sleep(200 * time.Millisecond)
		atDisconnect = v.leases()
		return nil
	}), dynamicPair, adaptertest.FloorDown)
	credential := o.credential()
	if failure := o.preview(); failure != nil {
		t.Fatal(failure)
	}
	must(t, o.Close())
	if atDisconnect != 2 || v.leases() != 0 || v.tokens() != 0 || v.signsIn(credential) == nil {
		t.Errorf("%d leases at the disconnect; then %d leases and %d tokens", atDisconnect, v.leases(), v.tokens())
	}
}

func TestALeaseOutlastsVaultThenIsRetiredAndComesBack(t *testing.T) {
	t.Parallel()
	v := newVaulted(t, "1h", "1h").withDatabase("4s", "1h")
	retired := make(chan string, 8)
	o := v.open(fake(spelling).retiring(func(credential string) { retired <- credential }, nil), dynamicPair, adaptertest.FloorUp)
	held := o.credential()
	v.Stop()
	await(t, "a failed renewal", func() bool { return o.leases()[0].GetProblem() != "" })
	if o.credential() != held {
		t.Errorf("an unexpired lease was given up: %v", o.read())
	}
	if got := <-retired; got != held {
		t.Error("another credential was retired")
	}
	o.wantUnavailable("no answer from Vault")
	v.Start()
	await(t, "recovery", func() bool { return o.credential() != "" })
	must(t, v.signsIn(o.credential()))
}

func TestTheAdapterStartsWhileVaultIsDown(t *testing.T) {
	t.Parallel()
	v := newVaulted(t, "1h", "1h").withDatabase("1h", "1h")
	v.Stop()
	o := v.open(fake(spelling).adapter(), dynamicPair, adaptertest.FloorUp)
	o.wantUnavailable("no answer from Vault")
	v.Start()
	await(t, "recovery", func() bool { return o.credential() != "" })
}

func TestARevokedTokenLeadsToANewLogin(t *testing.T) {
	t.Parallel()
	v := newVaulted(t, "1h", "1h").withDatabase("4s", "1h")
	o := v.open(fake(spelling).adapter(), dynamicPair, adaptertest.FloorUp)
	old := o.credential()
	v.Write("sys/leases/revoke-prefix/auth/approle/login", nil)
	await(t, "a new credential", func() bool { now := o.credential(); return now != "" && now != old })
}

func TestAForbiddenPathCostsNoNewLogin(t *testing.T) {
	t.Parallel()
	v := newVaulted(t, "1h", "1h")
	o := v.open(unreachable(t).adapter(), "{read: {vault: other/data/x}}", adaptertest.FloorUp)
	o.wantUnavailable("403")
	await(t, "more tries", func() bool { return v.Audit().Requests["other/data/x"] >= 3 })
	if logins := v.Audit().Requests["auth/approle/login"]; logins != 1 {
		t.Errorf("%d logins", logins)
	}
}

func TestVaultIsNeverAskedForTheWriteCredentialWithTheFloorUp(t *testing.T) {
	t.Parallel()
	v := newVaulted(t, "1h", "1h").withDatabase("1h", "1h")
	for want, mode := range []string{adaptertest.FloorUp, adaptertest.FloorDown} {
		o := v.open(fake(spelling).adapter(), dynamicPair, mode)
		o.leases()
		o.read()
		o.preview()
		must(t, o.Close())
		if asked := v.Audit().Requests; asked["database/creds/write"] != want || asked["database/creds/read"] != want+1 {
			t.Errorf("%s: Vault was asked %v", mode, asked)
		}
	}
}

func TestAllThatVaultHandsOutIsRedactedButNotTheUserName(t *testing.T) {
	t.Parallel()
	v := newVaulted(t, "1h", "1h").withDatabase("1h", "1h")
	var user string
	o := v.open(fake(func(_ context.Context, call kit.Call) (any, error) {
		user, _, _ = strings.Cut(call.Credential, ":")
		// In hex, which the redactor finds only for a value that it knows.
		return fmt.Sprintf("%s %x", user, append(v.Audit().Secrets, v.secretID)), nil
	}).adapter(), dynamicPair, adaptertest.FloorUp)
	if got := o.read().GetResultJson(); got != `"`+user+` [[REDACTED] [REDACTED] [REDACTED]]"` {
		t.Errorf("got %s", got)
	}
}

func TestASecretWithoutTheFieldLeavesNoLease(t *testing.T) {
	t.Parallel()
	v := newVaulted(t, "1h", "1h").withDatabase("1h", "1h")
	v.signInBy("token_file: token")
	v.write(t, "token", v.Write("auth/token/create", testbed.Object{"policies": []string{testbed.VaultPolicy}})["client_token"].(string))
	o := v.open(unreachable(t).adapter(), "{read: {vault: database/creds/read, field: absent}}", adaptertest.FloorUp)
	o.wantUnavailable("no text in the field absent")
	if must(t, o.Close()); v.leases() != 0 {
		t.Errorf("%d leases are left", v.leases())
	}
}
