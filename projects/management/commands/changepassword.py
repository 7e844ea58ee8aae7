"""Django's `changepassword` command, which here refuses a password that would open nothing."""

import getpass
from typing import Any

from django.contrib.auth.management.commands import changepassword
from django.core.management.base import CommandError

from projects.models import User
from projects.services import accounts
from protocol.errors import Refusal


class Command(changepassword.Command):
    help = "Sets someone's password."

    def handle(self, *args: Any, **options: Any) -> str | None:
        user = User.objects.filter(username=options["username"] or getpass.getuser()).first()
        try:
            accounts.check_may_have_password(user)
        except Refusal as refusal:
            aside = ", and `unlink_account` ends the link" if user and user.is_linked else ""
            raise CommandError(f"{refusal} `sign_in_link` lets someone in without one{aside}.") from None
        return super().handle(*args, **options)
