"""The W3C trace headers of a call."""

try:
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    _propagator: TraceContextTextMapPropagator | None = TraceContextTextMapPropagator()
except ImportError:  # OpenTelemetry is optional
    _propagator = None


def headers(traceparent: str) -> dict[str, str]:
    """Without a traceparent, gives the current OpenTelemetry span's."""
    if traceparent:
        return {"traceparent": traceparent}
    ambient: dict[str, str] = {}
    if _propagator:
        _propagator.inject(ambient)
    return ambient
