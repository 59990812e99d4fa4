package kit

import (
	"net/http"
	"strconv"

	"go.opentelemetry.io/otel/attribute"

	"github.com/interlock/interlock/internal/telemetry"
)

// Traced gives each request to a managed system a span, up to its response's
// headers. The span has no path, which may hold an argument, and the system is sent no trace id.
func Traced(transport *http.Transport) http.RoundTripper { return traced{transport} }

type traced struct{ *http.Transport }

func (t traced) RoundTrip(request *http.Request) (*http.Response, error) {
	_, span := telemetry.Client(request.Context(), request.Method)
	defer span.End()
	span.SetAttributes(attribute.String("http.request.method", request.Method), attribute.String("server.address", request.URL.Hostname()))
	response, err := t.Transport.RoundTrip(request)
	if err != nil {
		telemetry.Fail(span, "no_response")
		return nil, err
	}
	if span.SetAttributes(attribute.Int("http.response.status_code", response.StatusCode)); response.StatusCode >= http.StatusBadRequest {
		telemetry.Fail(span, strconv.Itoa(response.StatusCode))
	}
	return response, nil
}
