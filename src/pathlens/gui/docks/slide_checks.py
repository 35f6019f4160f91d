"""What the docks check before they start work on a slide."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from pathlens.gui.controllers.slide_analysis import Area
from pathlens.gui.state.layers import Role
from pathlens.gui.state.transaction import Transaction
from pathlens.gui.widgets.common import button
from pathlens.utils import keys

if TYPE_CHECKING:
    from qtpy.QtWidgets import QPushButton

    from pathlens.gui.state.open_section import OpenSection
    from pathlens.gui.state.workspace import Workspace
    from pathlens.gui.widgets.message import Message


_OVERRULE = "It is H&&E: use it"


def why_not_scored(section: OpenSection) -> str:
    """Empty unless it is a slide of another stain."""
    from pathlens.io.stain_check import NotHAndE, check_h_and_e

    try:
        if section.info.is_slide:
            check_h_and_e(section.adata)
    except NotHAndE as error:
        return error.finding
    return ""


def overrule_button(workspace: Workspace) -> QPushButton:
    """Its dock shows it while `why_not_scored` gives a reason."""
    tip = "Overrule the stain check, which goes by colour alone. The result will say that you did"
    return button(_OVERRULE, lambda: overrule(workspace, workspace.current), tip)


def explain_or_offer(message: Message, answer: Callable[[], object], error: Exception) -> None:
    """Sections and very large slides are judged only as work starts, so the error is the place."""
    from pathlens.io.stain_check import NotHAndE

    if isinstance(error, NotHAndE):
        message.ask(error.finding, _OVERRULE, answer)
    else:
        message.explain(error)


def overrule(
    workspace: Workspace, section: OpenSection | None, then: Callable[[], object] | None = None
) -> None:
    """Take the section's image for H&E, and `then` start the refused work again."""
    from pathlens.io.stain_check import overrule_stain_check
    from pathlens.section.info import section_info

    if section is None or section not in workspace.sections:
        return
    transaction = Transaction(section.adata)
    overrule_stain_check(transaction.adata)
    section.info = section_info(transaction.adata)
    workspace.commit(section, transaction)
    workspace.changed.emit()  # the notes are shown with the section
    if then is not None:
        then()


def confirm_new_tiles(
    message: Message,
    section: OpenSection,
    area: Area,
    go: Callable[[], object],
    remade: Role | None,
) -> None:
    """Go on, after asking if new tiles would take away a result other than the one to be made."""
    held = {Role.DOMAINS: (keys.DOMAIN, "domains"), Role.BASAL: (keys.BASAL, "subtype map")}
    lost = [
        what for role, (key, what) in held.items() if role != remade and key in section.adata.obs
    ]
    said = [f"the slide loses its {' and '.join(lost)}"] if lost else []
    if keys.PREDICTED in section.adata.obs:
        said.append("your annotations are extended again, which can give another map")
    if area is Area.PRESENT or not said:
        go()
    else:
        question = f"This takes new tiles, so {', and '.join(said)}."
        message.ask(f"{question} Drawings and notes are kept.", "Use new tiles", go)
