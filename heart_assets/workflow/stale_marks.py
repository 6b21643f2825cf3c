"""Says, wherever a study's last good results are shown, that a run on newer inputs did not end."""

import html
import re

from heart_assets.warehouse.disk import write_atomically
from heart_assets.warehouse.generations import published_studies
from heart_assets.warehouse.publishing import draft_warehouse
from heart_assets.workflow.freshness import differences
from heart_assets.workflow.inputs import Inputs
from heart_assets.workflow.session import Session

BANNER = re.compile(r"<!--stale-->(.*?<!--/stale-->)?", re.DOTALL)
STOPPED = "it was stopped before it published"


def mark_stale(session: Session, study: str, inputs: Inputs, message: str) -> None:
    home = session.home
    entry = published_studies(home).get(study)
    # The inputs are named only where another run on them would fail too.
    failure = {"message": message, "inputs": None if message == STOPPED else inputs.user_digest}
    if not entry or entry.get("failure") == failure:
        return
    if not differences(entry["fingerprint"], inputs.fingerprint):
        return
    with draft_warehouse(home, session.connection, session.fitter.progress.say) as draft:
        draft.mark_stale(
            study, message if failure["inputs"] else f"The last run failed: {message}."
        )
        draft.studies[study]["failure"] = failure
    if (page := home.report(study)).exists():
        banner = (
            '<!--stale--><p class="stale"><strong>These results are stale.</strong> The inputs '
            f"have changed, and the run on the new ones failed: {html.escape(message)}</p>"
            "<!--/stale-->"
        )
        marked = BANNER.sub(lambda _: banner, page.read_text(encoding="utf-8"), count=1)
        write_atomically(page, marked.encode())
