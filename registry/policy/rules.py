"""What a protection asks of a release: who approves, how many, and which checks pass. Protections store it as JSON."""

import hashlib
import math
from collections.abc import Iterator
from typing import Any, ClassVar, Literal

import msgspec
from msgspec import Struct

from projects.models import Role
from protocol import limits
from protocol.errors import InvalidParameter, invalid_value

RoleName = Literal["developer", "maintainer", "owner"]


class BaseCheck(Struct, frozen=True, tag_field="kind", forbid_unknown_fields=True, omit_defaults=True):
    fits_prompts: ClassVar[bool] = False
    """A prompt has tags and evaluations, but no metrics."""

    key: str

    @property
    def id(self) -> str:
        """A name for exactly this check."""
        return hashlib.sha256(msgspec.json.encode(self)).hexdigest()[:16]

    def validate(self) -> None:
        limits.check_name("key", self.key, limits.KEY)


class TagCheck(BaseCheck, frozen=True, tag="tag"):
    fits_prompts = True

    value: str
    token: str = ""
    """The name of the project token that must have set it. Without one, any developer can."""

    def __str__(self) -> str:
        return f"The tag {self.key} is “{self.value}”" + (f", set by the token {self.token}" if self.token else "")

    def validate(self) -> None:
        super().validate()
        limits.check_name("value", self.value, limits.NAME)
        limits.check_text("token", self.token, limits.NAME)


class MetricCheck(BaseCheck, frozen=True):
    dataset: str = ""
    """Its name. Without one, the values on every dataset count."""

    @property
    def label(self) -> str:
        return f"{self.key} on {self.dataset}" if self.dataset else self.key

    def validate(self) -> None:
        super().validate()
        limits.check_text("dataset", self.dataset, limits.NAME)


class ThresholdCheck(MetricCheck, frozen=True, tag="threshold"):
    at_least: float | None = None
    at_most: float | None = None

    def __str__(self) -> str:
        bounds = (("at least", self.at_least), ("at most", self.at_most))
        return f"{self.label} is " + " and ".join(f"{words} {bound}" for words, bound in bounds if bound is not None)

    def validate(self) -> None:
        super().validate()
        if self.at_least is None and self.at_most is None:
            raise InvalidParameter("A threshold needs 'at_least', 'at_most' or both.").about(
                "at_least", advice="Fill in this, the next field, or both."
            )
        for name, bound in (("at_least", self.at_least), ("at_most", self.at_most)):
            if bound is not None and not math.isfinite(bound):
                raise invalid_value(name, str(bound), "It must be a finite number.")
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise invalid_value("at_most", self.at_most, f"No value is at least {self.at_least} and at most this.")

    def allows(self, value: float) -> bool:
        return (self.at_least is None or value >= self.at_least) and (self.at_most is None or value <= self.at_most)


class NoWorseCheck(MetricCheck, frozen=True, tag="no_worse"):
    better: Literal["", "higher", "lower"] = ""
    """Without it, the metric's name must tell. An experiment's choice is not enough: any developer can change that."""

    def __str__(self) -> str:
        direction = f" ({self.better} is better)" if self.better else ""
        return f"{self.label} is no worse than the holder's on the same data{direction}"


class ExamplesCheck(MetricCheck, frozen=True, tag="examples"):
    """Its key is the name of a score."""

    fits_prompts = True

    better: Literal["", "higher", "lower"] = ""
    """Without it, a pass is better than a failure, and for a number the score's name must tell."""
    margin: float = 0.0
    """By how much the mean may be worse."""
    regressions: int | None = None
    """How many examples may be worse. Without it, any number."""

    def __str__(self) -> str:
        mean = f"at most {self.margin} worse" if self.margin else "no worse"
        examples = "" if self.regressions is None else f", and at most {self.regressions} of them get worse"
        direction = f" ({self.better} is better)" if self.better else ""
        return f"The score {self.label} is {mean} than the holder's on the same examples{examples}{direction}"

    def validate(self) -> None:
        super().validate()
        if not 0 <= self.margin < math.inf:
            raise invalid_value("margin", str(self.margin), "It must be a finite number, and not negative.")
        if not 0 <= (self.regressions or 0) < 2**31:
            raise invalid_value("regressions", self.regressions, "It must be a number of examples.")


Check = TagCheck | ThresholdCheck | NoWorseCheck | ExamplesCheck


class Approver(Struct, frozen=True):
    id: int
    """The account counts, not its name, which another may take."""
    username: str


class Policy(Struct, frozen=True, omit_defaults=True):
    """The defaults are a plain protection. Requests and the history store policies, so the defaults never change."""

    approvals: int = 1
    approver_role: RoleName = "developer"
    approvers: tuple[Approver, ...] = ()
    """With none, anyone who has the role."""
    checks: tuple[Check, ...] = ()
    emergency_rollback: bool = False

    @classmethod
    def from_json(cls, stored: Any) -> "Policy":
        return msgspec.convert(stored, cls)

    def to_json(self) -> Any:
        return msgspec.json.decode(msgspec.json.encode(self))

    @property
    def role(self) -> Role:
        return Role[self.approver_role.upper()]

    @property
    def role_to_weaken(self) -> Role:
        """The role that can weaken or lift it. A maintainer cannot set aside what only owners may approve."""
        return max(self.role, Role.MAINTAINER)

    @property
    def approver_ids(self) -> set[int]:
        return {each.id for each in self.approvers}

    @property
    def approver_names(self) -> str:
        return ", ".join(each.username for each in self.approvers)

    @property
    def who_approves(self) -> str:
        count = f"{self.approvals} approval{'' if self.approvals == 1 else 's'}"
        role = f"with the {self.approver_role} role{'' if self.role == Role.OWNER else ' or higher'}"
        return f"{count} from {self.approver_names or 'anyone'}{',' if self.approvers else ''} {role}"

    def __str__(self) -> str:
        emergency = ["An emergency rollback is allowed"] if self.emergency_rollback else []
        return " ".join(f"{each}." for each in (self.who_approves, *self.checks, *emergency))

    def validate(self) -> None:
        """Refuse a policy that is too large, or that no request could meet."""
        if not 1 <= self.approvals <= limits.POLICY_APPROVALS:
            raise invalid_value("approvals", self.approvals, f"It must be from 1 to {limits.POLICY_APPROVALS}.")
        if 0 < len(self.approvers) < self.approvals:
            advice = f"Name at least {self.approvals} approvers, since as many must approve, or name none."
            raise InvalidParameter(advice).about("approvers")
        if len(self.checks) > limits.POLICY_CHECKS:
            raise InvalidParameter(f"A policy can have at most {limits.POLICY_CHECKS} checks.")
        for check in self.checks:
            check.validate()

    def weakenings(self, earlier: "Policy") -> Iterator[str]:
        """Say each way in which this may allow what the earlier policy did not."""
        if self.approvals < earlier.approvals:
            yield "it needs fewer approvals"
        is_wider = earlier.approvers and not (self.approvers and self.approver_ids <= earlier.approver_ids)
        if is_wider or self.role < earlier.role:
            yield "others may approve"
        if set(earlier.checks) - set(self.checks):
            yield "a check is removed or changed"
        if self.emergency_rollback and not earlier.emergency_rollback:
            yield "it allows an emergency rollback"
