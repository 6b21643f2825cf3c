"""What `workspace.yaml` and `heart ui` load."""

from heart_assets.home import Home
from heart_assets.orchestration.repository import all_definitions

defs = all_definitions(Home.from_environment())
