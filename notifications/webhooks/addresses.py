"""Where a webhook may lead: over HTTPS to a public address, or to a network that the operator has listed."""

import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from django.conf import settings
from urllib3.exceptions import LocationParseError
from urllib3.util import Url, parse_url

from protocol import limits
from protocol.errors import InvalidParameter

Address = IPv4Address | IPv6Address

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
_ISATAP = (0x00005EFE, 0x02005EFE)
# Not every Python's `is_global` knows these: protocol assignments (Teredo is one), 6to4 relays, documentation, and
# the address at which Azure's machines reach their host.
_SPECIAL = [ip_network(each) for each in ("192.0.0.0/24", "2001::/23", "192.88.99.0/24", "3fff::/20", "168.63.129.16")]


def parse(url: str) -> Url:
    """Parse a webhook's URL, or refuse it. No message quotes the URL, since it may hold a password."""
    limits.check_text("url", url, limits.URI)
    with suppress(LocationParseError, UnicodeError):
        parts = parse_url(url)
        is_plain = url.isprintable() and not {" ", "\\"} & set(url)
        if is_plain and parts.scheme in ("http", "https") and host_of(parts).encode("idna") and parts.port != 0:
            return parts
    rule = "A webhook's URL must look like https://host/path, without spaces or backslashes."
    raise InvalidParameter(rule).about("url")


def host_of(url: Url) -> str:
    return (url.host or "").strip("[]")


def check_without_dns(url: Url) -> None:
    """Refuse a URL that could never be delivered to. What a name stands for is checked at each attempt."""
    host = host_of(url)
    if host.rstrip(".").rpartition(".")[2] == "localhost":
        _filter_allowed(url, [ip_address("127.0.0.1"), ip_address("::1")])
        return
    try:
        found = lookup(host, socket.AI_NUMERICHOST)
    except socket.gaierror:
        if url.scheme == "http" and not settings.WEBHOOK_ALLOWED_NETWORKS:
            raise _https_required_error() from None
    else:
        _filter_allowed(url, found)


def resolve(url: Url) -> list[Address]:
    """Return the host's allowed addresses. Connect to one of them, since the name may stand for another by then."""
    return _filter_allowed(url, lookup(host_of(url)))


def lookup(host: str, flags: int = 0) -> list[Address]:
    """Return all of the host's addresses, unchecked."""
    return [ip_address(each[4][0]) for each in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM, flags=flags)]


def is_public(address: Address) -> bool:
    """Tell whether the address is public. One that a gateway would turn into IPv4 is judged as that."""
    if isinstance(address, IPv6Address):
        last_bytes = IPv4Address(address.packed[-4:])
        if address.ipv4_mapped is not None or address in _NAT64:
            return is_public(last_bytes)
        if address.sixtofour is not None:
            return is_public(address.sixtofour)
        is_isatap = int.from_bytes(address.packed[8:12]) in _ISATAP
        if address not in _GLOBAL_UNICAST or (is_isatap and not is_public(last_bytes)):
            return False
    return address.is_global and not address.is_multicast and not any(address in each for each in _SPECIAL)


def _is_listed(address: Address) -> bool:
    address = getattr(address, "ipv4_mapped", None) or address
    return any(address in ip_network(network) for network in settings.WEBHOOK_ALLOWED_NETWORKS)


def _filter_allowed(url: Url, found: list[Address]) -> list[Address]:
    """Return those of the addresses that the URL may lead to. Refuse it if there are none."""
    if allowed := [each for each in found if _is_listed(each) or (url.scheme == "https" and is_public(each))]:
        return allowed
    if any(map(is_public, found)):
        raise _https_required_error()
    raise InvalidParameter(
        f"{url.host} is not a public address. The server's operator can allow it in SHORTLIST_WEBHOOK_ALLOWED_NETWORKS."
    ).about("url")


def _https_required_error() -> InvalidParameter:
    return InvalidParameter(
        "A webhook's URL must start with https://. Plain http:// goes only to the networks that the server's operator "
        "lists in SHORTLIST_WEBHOOK_ALLOWED_NETWORKS."
    ).about("url")
