package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/bundlefile"
	"github.com/interlock/interlock/services/gate/internal/config"
	"github.com/interlock/interlock/services/gate/internal/install"
	"github.com/interlock/interlock/services/gate/internal/policy"
	"github.com/interlock/interlock/services/gate/internal/review"
	"github.com/interlock/interlock/services/gate/internal/show"
)

// reviewer holds what the policy commands share.
type reviewer struct {
	*app
	publicKey      string
	failOnWidening bool
}

func (a *app) policyCommand() *cobra.Command {
	r := &reviewer{app: a}
	command := group("policy", "Check, test, compare and build a policy, with no gate running",
		r.checkCommand(), r.testCommand(), r.explainCommand(), r.diffCommand(), r.replayCommand(), r.shadowCommand(), r.buildCommand())
	command.Long = command.Short + ".\n\nPOLICY is a policy folder, an install's folder, or a built bundle. -o also takes markdown here."
	command.PersistentFlags().StringVar(&r.publicKey, "public-key", "", "verify a built bundle with this key")
	command.PersistentPreRunE = func(*cobra.Command, []string) error {
		if a.output != "text" && a.output != "json" && a.output != "markdown" {
			return fmt.Errorf("--output is %q; it must be text, json or markdown", a.output)
		}
		return nil
	}
	return command
}

type loaded struct {
	*policy.Bundle
	files *adminv1.PolicyFiles
	cases []string
}

func (r *reviewer) load(ctx context.Context, path string) (l loaded, err error) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		if l.files, err = r.unpack(path); err != nil {
			return l, fmt.Errorf("%s: %w", path, err)
		}
		l.Bundle, err = policy.Compile(ctx, l.files, path)
		return l, err
	}
	folder := policy.Folder{Path: path, MaxBytes: policy.DefaultMaxBytes}
	switch settings, err := config.Load(install.Dir(path).Path(config.FileName)); {
	case r.publicKey != "":
		return l, fmt.Errorf("%s is not a built bundle, so --public-key can't verify it", path)
	case err == nil && settings.Policy.URL != "":
		return l, fmt.Errorf("this install takes its policy from %s; name that bundle or its source", settings.Policy.URL)
	case err == nil:
		folder = settings.PolicyFolder()
	case !errors.Is(err, os.ErrNotExist):
		return l, err
	}
	if l.files, l.Bundle, err = folder.Load(ctx); err == nil {
		l.cases, err = folder.CaseFiles()
	}
	return l, err
}

func (r *reviewer) unpack(path string) (*adminv1.PolicyFiles, error) {
	packed, err := os.ReadFile(path) //nolint:gosec // the user names the file
	var key *bundlefile.Key
	if err == nil && r.publicKey != "" {
		key, err = bundlefile.ReadPublicKey(r.publicKey)
	}
	if err != nil {
		return nil, err
	}
	files, _, err := bundlefile.Unpack(packed, key, policy.DefaultMaxBytes)
	return files, err
}

// reporting makes a command whose first argument is a policy.
func (r *reviewer) reporting(use, short string, args cobra.PositionalArgs, run func(context.Context, loaded, []string) (review.Report, error)) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(command *cobra.Command, args []string) error {
		l, err := r.load(command.Context(), args[0])
		if err != nil {
			return r.report(review.Report{}, err)
		}
		return r.report(run(command.Context(), l, args[1:]))
	}}
}

// report gives even an error in the form that was asked for, so that a pull request's comment is never empty.
func (r *reviewer) report(report review.Report, err error) error {
	if err != nil && r.output == "text" {
		return err
	} else if err != nil {
		report = review.Failure(err)
	}
	switch r.output {
	case "json":
		text, err := json.Marshal(report.Value(), json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
		if err := cmp.Or(err, r.print.RawJSON(text, true)); err != nil {
			return err
		}
	case "markdown":
		fmt.Fprintln(r.stdout, show.CodeSpan(report.Summary))
	default:
		r.print.Say("%s", report.Summary)
	}
	for _, s := range report.Sections {
		if s.Rows != nil && r.output == "markdown" {
			r.print.MarkdownTable(s.Title, s.Columns, s.Texts())
		} else if s.Rows != nil && r.output == "text" {
			r.print.Say("")
			r.print.Say("%s:", s.Title)
			r.print.Table("", strings.Split(strings.ToUpper(strings.Join(s.Columns, "\n")), "\n"), s.Texts())
		}
	}
	if report.Failed {
		return exitCode(1)
	} else if report.Widens && r.failOnWidening {
		return exitCode(2)
	}
	return nil
}

func (r *reviewer) canFailOnWidening(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&r.failOnWidening, "fail-on-widening", false, "exit with 2 if anything is or may be let through that wasn't")
	return command
}

func (r *reviewer) checkCommand() *cobra.Command {
	var strict bool
	command := r.reporting("check POLICY", "Load a policy as the gate would, and warn of what has no effect", takes(1, 1), func(_ context.Context, l loaded, _ []string) (review.Report, error) {
		return review.Check(l.Bundle, strict), nil
	})
	command.Flags().BoolVar(&strict, "strict", false, "fail on a warning")
	return command
}

func (r *reviewer) testCommand() *cobra.Command {
	var least float64
	command := r.reporting("test POLICY", "Run its Rego tests, and the cases in its *_test.yaml files", takes(1, 1), func(ctx context.Context, l loaded, _ []string) (review.Report, error) {
		return review.Test(ctx, l.Bundle, l.cases, least)
	})
	command.Flags().Float64Var(&least, "min-coverage", 0, "fail if tests and cases reach less than this percentage of its rules' lines")
	return command
}

func (r *reviewer) diffCommand() *cobra.Command {
	return r.canFailOnWidening(r.reporting("diff OLD NEW", "Show who gains or loses what", takes(2, 2), func(ctx context.Context, old loaded, args []string) (review.Report, error) {
		now, err := r.load(ctx, args[0])
		if err != nil {
			return review.Report{}, err
		}
		return review.Diff(old.Bundle, now.Bundle), nil
	}))
}

func (r *reviewer) buildCommand() *cobra.Command {
	var keyFile, out string
	var unsigned bool
	command := r.reporting("build POLICY", "Test it, and write it as a signed OPA bundle", takes(1, 1), func(ctx context.Context, l loaded, _ []string) (review.Report, error) {
		report, err := review.Test(ctx, l.Bundle, l.cases, 0)
		if err != nil || report.Failed {
			return report, err
		}
		var key *bundlefile.Key
		if !unsigned {
			if key, err = bundlefile.ReadPrivateKey(keyFile); err != nil {
				return report, err
			}
		}
		packed, err := bundlefile.Pack(l.files, time.Now(), key)
		if err == nil {
			err = install.WriteFile(out, packed)
		}
		if err == nil {
			err = os.Chmod(out, 0o644) //nolint:gosec // it is made to be served
		}
		return review.Report{Summary: fmt.Sprintf("Wrote revision %s to %s.", l.Revision, out), Figures: report.Figures}, err
	})
	command.Flags().StringVar(&keyFile, "signing-key", "", "a PEM private key, P-256 or RSA")
	command.Flags().BoolVar(&unsigned, "unsigned", false, "don't sign it")
	command.Flags().StringVar(&out, "out", "bundle.tar.gz", "the file to write")
	command.MarkFlagsOneRequired("signing-key", "unsigned")
	command.MarkFlagsMutuallyExclusive("signing-key", "unsigned")
	return command
}
