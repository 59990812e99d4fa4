package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/oauth2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/client"
	"github.com/interlock/interlock/services/gate/internal/config"
	"github.com/interlock/interlock/services/gate/internal/show"
)

func (a *app) loginCommand() *cobra.Command {
	return &cobra.Command{
		Use: "login", Short: "Sign in through the gate's identity provider", Args: takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			token, err := a.deviceFlow(command.Context())
			if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.ErrorDescription != "" {
				return errors.New(refusal.ErrorDescription)
			} else if err != nil {
				return err
			}
			if err := a.saveLogin(token.AccessToken); err != nil {
				return err
			}
			a.print.Say("Signed in to %s as %v until %s.", a.gateAddress(), token.Extra("principal"), token.Expiry.Format(time.DateTime))
			if os.Getenv("INTERLOCK_TOKEN") != "" {
				fmt.Fprintln(a.stderr, "INTERLOCK_TOKEN is set, and commands use that until you unset it.")
			}
			return nil
		},
	}
}

func (a *app) deviceFlow(ctx context.Context) (*oauth2.Token, error) {
	address := strings.TrimRight(a.gateAddress(), "/")
	if err := config.CheckSecureURL(address); err != nil {
		return nil, fmt.Errorf("the gate's address %w", err)
	}
	roots, err := a.roots()
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}
	defer transport.CloseIdleConnections()
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: transport, Timeout: 30 * time.Second})
	gate := oauth2.Config{Endpoint: oauth2.Endpoint{DeviceAuthURL: address + "/auth/device", TokenURL: address + "/auth/device/token", AuthStyle: oauth2.AuthStyleInParams}}
	started, err := gate.DeviceAuth(ctx)
	if err != nil {
		return nil, err
	}
	fmt.Fprintln(a.stderr, show.Lines(fmt.Sprintf("Open %s and enter the code %s", started.VerificationURI, started.UserCode)))
	token, err := gate.DeviceAccessToken(ctx, started)
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("the code has expired, or the gate doesn't answer")
	}
	return token, err
}

func (a *app) logoutCommand() *cobra.Command {
	return &cobra.Command{
		Use: "logout", Short: "Revoke and remove the token that login saved", Args: takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) (err error) {
			saved := a.connection // never the token in the environment
			if saved.tokenFile, err = a.loginFile(); err != nil {
				return err
			}
			if _, err := os.Stat(saved.tokenFile); err != nil {
				return fmt.Errorf("you are not signed in to %s", a.gateAddress())
			}
			err = saved.withClient(func(gate *client.Client) error {
				if _, err := gate.Admin.SignOut(command.Context(), &adminv1.SignOutRequest{}); status.Code(err) != codes.Unauthenticated {
					return err
				}
				return nil // it had ended already
			})
			if err != nil {
				return fmt.Errorf("the token is not revoked, and is still in %s: %w", saved.tokenFile, err)
			}
			a.print.Say("Signed out of %s.", a.gateAddress())
			return os.Remove(saved.tokenFile)
		},
	}
}
