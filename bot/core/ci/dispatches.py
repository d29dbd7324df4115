"""Whether whoever dispatches a workflow can choose what it does."""

from bot.core.config.documents import load_document
from bot.core.errors import BadInput


def takes_inputs(workflow_file: bytes | None) -> bool:
    """Whether `workflow_dispatch` declares an input. A file that is missing or cannot be read may do so."""
    try:
        document = load_document("workflow", workflow_file or b"", as_text=True)
    except BadInput:
        return True
    if not isinstance(document, dict):
        return True
    triggers = document.get("on")
    dispatch = triggers.get("workflow_dispatch") if isinstance(triggers, dict) else None
    return isinstance(dispatch, dict) and bool(dispatch.get("inputs"))
