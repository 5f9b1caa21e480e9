"""Keeps patients' data inside the local network unless a model is marked `external`."""

import socket
from ipaddress import IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from cxreval.models.failures import ModelUnusableError

# Spelt out, because `ipaddress` also calls private the link-local range, where cloud metadata
# services live, and 198.18.0.0/15, which proxy tools hand out as stand-ins for public hosts.
_LOCAL_NETWORKS = tuple(
    map(
        ip_network,
        (
            "127.0.0.0/8",
            "0.0.0.0/32",  # Servers print it as their address, and it means this machine.
            "10.0.0.0/8",
            "172.16.0.0/12",
            "192.168.0.0/16",
            "::1/128",
            "fc00::/7",
        ),
    )
)
# Known to be public, so that the refusal needs no look-up and is as clear on an offline PC.
_VENDORS = ("api.openai.com", "api.anthropic.com", "generativelanguage.googleapis.com")
_FIX = "If de-identified films and text may leave your network, set external = true for this model."

AddressInfo = tuple[int, int, int, str, tuple[object, ...]]


def is_local(address: str) -> bool:
    """Whether this is, in plain notation, a loopback or private IP address."""
    try:
        parsed = ip_address(address)
    except ValueError:
        return False
    if isinstance(parsed, IPv6Address) and parsed.ipv4_mapped:
        parsed = parsed.ipv4_mapped
    return any(parsed in network for network in _LOCAL_NETWORKS)


def objection(url: str) -> str | None:
    """Why the URL's host cannot be taken as local, or None if every address of it is."""
    host = urlsplit(url).hostname or ""
    try:
        addresses = [host] if host in _VENDORS else _addresses(host)
    except OSError, UnicodeError:
        return f"the address of {host} cannot be found, so it may not be local. Check base_url."
    if all(map(is_local, addresses)):
        return None
    return f"{host} is outside loopback and private networks, so nothing was sent."


def require_local(url: str) -> None:
    if problem := objection(url):
        raise ModelUnusableError(f"{problem} {_FIX}")


def local_socket(info: AddressInfo) -> socket.socket:
    """A socket factory that checks the very address to be dialled: a name's can change."""
    family, kind, protocol, _, address = info
    if not is_local(str(address[0])):
        raise PermissionError(0, f"{address[0]} is outside loopback and private networks. {_FIX}")
    return socket.socket(family, kind, protocol)


def _addresses(host: str) -> list[str]:
    try:
        return [str(ip_address(host))]
    except ValueError:
        return [str(info[4][0]) for info in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
