"""The forms of a gate's address, and which of them use TLS."""

import ipaddress
import re

_HOST = r"(?P<host>\[[0-9a-fA-F:.]+\]|[^\s:/@?#\[\]]+)"
_URL = re.compile(rf"(?P<scheme>https?)://{_HOST}(?::(?P<port>[0-9]+))?/*")
_HOST_PORT = re.compile(rf"{_HOST}:[0-9]+")


def parse(addresses: str, has_ca: bool) -> tuple[list[str], bool]:
    """Returns each replica's host:port, and whether they speak plain text."""
    targets = [_target(address.strip(), has_ca) for address in addresses.split(",")]
    if len({plain for _, plain in targets}) > 1:
        raise ValueError(f"of the gate's addresses {addresses!r}, some use TLS and some don't")
    return [target for target, _ in targets], targets[0][1]


def _target(address: str, has_ca: bool) -> tuple[str, bool]:
    if match := _HOST_PORT.fullmatch(address):
        return address, not has_ca and _is_loopback(match["host"])
    if match := _URL.fullmatch(address):
        plain = match["scheme"] == "http"
        return f"{match['host']}:{match['port'] or (80 if plain else 443)}", plain
    raise ValueError(f"the gate's address {address!r} must be http://HOST:PORT, https://HOST:PORT or HOST:PORT")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
