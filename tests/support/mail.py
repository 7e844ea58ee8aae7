"""A real SMTP server on loopback."""

import re
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from tests.support.processes import free_port, wait_until


class MailServer:
    """`refusals` has, by address, what it answers in place of 250."""

    def __init__(self, **options):
        self.port, self.received, self.refusals, self._options = free_port(), [], {}, options

    def start(self):
        self._controller = Controller(self, "127.0.0.1", self.port, server_hostname="localhost", **self._options)
        self._controller.start()
        return self

    def stop(self):
        if self._controller:
            self._controller.stop()
            self._controller = None

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refusals:
            envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        message = message_from_bytes(envelope.content, policy=policy.default)
        message.recipients = envelope.rcpt_tos
        message.is_encrypted = server.transport.get_extra_info("ssl_object") is not None
        self.received.append(message)
        return "250 OK"

    def wait_for(self, count):
        wait_until(lambda: len(self.received) >= count, f"{count} mails")
        return self.received


def link_in(message):
    return re.search(r"https?://\S+", message.get_content())[0]
