"""The guard alone. Nothing here opens a socket or asks a name server."""

from ipaddress import ip_address

import pytest

from notifications.webhooks import addresses
from protocol.errors import InvalidParameter

pytestmark = pytest.mark.once

PUBLIC_4, PUBLIC_6 = "93.184.215.14", "2606:2800:21f::1"
NOT_PUBLIC_4 = """0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.0.0.1 127.255.0.1 169.254.0.9 172.16.0.1 172.31.255.255
192.0.0.100 192.0.2.1 192.88.99.1 192.168.1.1 198.18.0.1 203.0.113.1 224.0.0.1 239.1.1.1 240.0.0.1 255.255.255.255"""
NOT_PUBLIC_6 = """:: ::1 fe80::1 fe80::1%eth0 fec0::1 fc00::1 fd00::1 ff02::1 ff0e::1 100::1 2001:db8::1 3fff::1
2001::5db8:d70e 2001:2::1 64:ff9b:1::5db8:d70e ::93.184.215.14 ::ffff:0:93.184.215.14"""


def disguises(v4):
    """Itself, mapped, behind NAT64, behind 6to4, and behind ISATAP."""
    groups = ip_address(v4).packed.hex(":", 2)
    return [v4, f"::ffff:{v4}", f"64:ff9b::{v4}", f"2002:{groups}::1", f"2606:2800::5efe:{v4}"]


@pytest.fixture
def resolve(monkeypatch):
    def resolve(url, *found):
        monkeypatch.setattr(addresses, "lookup", lambda host: list(map(ip_address, found)))
        return list(map(str, addresses.resolve(addresses.parse(url))))

    return resolve


def test_an_address_that_is_not_public_is_known_in_every_disguise():
    hidden = [each for v4 in NOT_PUBLIC_4.split() for each in disguises(v4)] + NOT_PUBLIC_6.split()
    assert [each for each in hidden if addresses.is_public(ip_address(each))] == []
    assert [each for each in [*disguises(PUBLIC_4), PUBLIC_6] if not addresses.is_public(ip_address(each))] == []


def test_of_the_addresses_of_a_name_only_the_public_ones_are_used(resolve):
    assert resolve("https://a.invalid", "10.0.0.1", PUBLIC_4, "::1", PUBLIC_6) == [PUBLIC_4, PUBLIC_6]
    with pytest.raises(InvalidParameter, match=r"a.invalid is not a public address.*WEBHOOK_ALLOWED_NETWORKS"):
        resolve("https://a.invalid", "10.0.0.1", "::ffff:127.0.0.1")


def test_a_listed_network_is_allowed_and_it_alone_over_plain_http(resolve, settings):
    settings.WEBHOOK_ALLOWED_NETWORKS = ["10.0.8.0/24"]
    assert resolve("http://a.invalid", "10.0.9.1", "10.0.8.1", PUBLIC_4, "64:ff9b::10.0.8.1") == ["10.0.8.1"]
    with pytest.raises(InvalidParameter, match="must start with https://"):
        resolve("http://a.invalid", PUBLIC_4)


@pytest.mark.parametrize(
    "host", ["localhost", "A.LocalHost.", "127.1", "2130706433", "0x7f.0.0.1", "0177.0.0.1", "[::ffff:7f00:1]", "0"]
)
def test_every_spelling_of_this_machine_is_refused_without_dns(host):
    with pytest.raises(InvalidParameter, match="not a public address"):
        addresses.check_without_dns(addresses.parse(f"https://a.invalid@{host}:8443/"))


@pytest.mark.parametrize(
    "url",
    [
        *("a.invalid/hook", "ftp://a.invalid", "file:///etc/hosts", "https://", "https://[", "https://a..invalid"),
        *("https://a.invalid:0", "https://a.invalid:99999", "https://a.invalid\\@b.invalid", "https://a.invalid/a b"),
        *("https://a.invalid/\r\nX: y", f"https://{'a' * 64}.invalid"),
    ],
)
def test_a_url_that_could_be_read_in_two_ways_or_in_none_is_refused(url):
    with pytest.raises(InvalidParameter, match="must look like https://host/path"):
        addresses.parse(url)


def test_a_url_is_sent_in_ascii():
    url = addresses.parse("HTTPS://Křivka.invalid/é?a=b#part")
    assert (url.scheme, url.netloc, url.request_uri) == ("https", "xn--kivka-icb.invalid", "/%C3%A9?a=b")
