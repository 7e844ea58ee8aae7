from typing import Any

from notifications.services.deliveries import resume_webhooks
from operations.management.base import MaintenanceCommand


class Command(MaintenanceCommand):
    help = "Lets the webhooks that a restore paused send again. Run it if this instance takes the original's place."

    def handle(self, *args: Any, **options: Any) -> None:
        self.print_counts({"webhooks resumed": resume_webhooks()})
