package telemetry

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/interlock/interlock/internal/version"
)

// Scope names the instrumentation in every signal.
const Scope = "github.com/interlock/interlock"

const flushTimeout = 2 * time.Second

// The values of [Protocol].
const (
	NoExport = ""
	OverHTTP = "http/protobuf"
	OverGRPC = "grpc"
)

// Protocol says how the OTEL_* variables want a signal, TRACES or METRICS, exported.
func Protocol(signal string) (string, error) {
	setting := func(name string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_"+signal+"_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	exporter, protocol := os.Getenv("OTEL_"+signal+"_EXPORTER"), cmp.Or(setting("PROTOCOL"), OverHTTP)
	switch {
	case strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true"), exporter == "none", exporter == "" && setting("ENDPOINT") == "",
		exporter == "prometheus" && signal == "METRICS": // which is always served
		return NoExport, nil
	case exporter != "" && exporter != "otlp":
		return "", fmt.Errorf("OTEL_%s_EXPORTER is %q; it must be otlp or none", signal, exporter)
	case protocol != OverHTTP && protocol != OverGRPC:
		return "", fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q; it must be http/protobuf or grpc", protocol)
	}
	return protocol, nil
}

// Resource names this process.
func Resource(ctx context.Context, service string) (*resource.Resource, error) {
	identity, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", service), attribute.String("service.version", version.String()),
			attribute.String("service.instance.id", rand.Text())), // keeps the counters of replicas apart
		resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	return identity, nil
}

// Flush gives a provider a short time to send what it has. That is best effort; the audit log is the record.
func Flush(provider interface{ Shutdown(context.Context) error }) {
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	_ = provider.Shutdown(ctx)
}
