"""What `builder make` made of one target."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from builder.context.model import BakedModel
from builder.faults.report import Outcome, Report
from builder.verify.verdict import Verdict

if TYPE_CHECKING:
    from builder.deliver.push import PushResult
    from builder.seal.report import SealResult


@dataclass(frozen=True, kw_only=True)
class MakeResult(Outcome):
    """The outcome of every phase that has run. Each phase returns it with its own part added."""

    target: str
    image: str
    """The final tag, the id of a refused image, or the name of one reused from the registry."""
    id: str | None = None
    """None if the image was reused from the registry, and so is not in the engine."""
    built: bool = False
    verdict: Verdict | None = None
    """The gate's, on the unsealed image. None if the image was reused from the registry."""
    model: BakedModel | None = None
    confirm: str | None = None
    """The command that checks the image on a real card."""
    unsealed: str | None = None
    """The tag of the image that the seal started from."""
    sealed: SealResult | None = None
    push_requested: bool = False
    pushed: PushResult | None = None
    exported: tuple[str, ...] | None = None

    def as_json(self) -> dict[str, object]:
        """Return the fields that the command's JSON has besides the checks and findings."""
        fields: dict[str, object] = {}
        if self.verdict:
            fields |= self.verdict.as_json()
            fields |= {"id": self.id, "confirm": self.confirm}
        fields |= {"image": self.image, "target": self.target, "built": self.built}
        if self.model:
            fields["model"] = dict(self.model.description)
        if self.sealed:
            fields |= {"unsealed": self.unsealed, "sealed": self.sealed.as_json()}
        if self.push_requested:
            fields["pushed"] = asdict(self.pushed) if self.pushed else None
        if self.exported is not None:
            fields["exported"] = list(self.exported)
        return fields

    def as_report(self) -> Report:
        """Return the result in the form in which the command prints it."""
        return Report(self.checks, self.other_findings, self.as_json())
