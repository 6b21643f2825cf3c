"""What `workspace.yaml` and `heart ui` load."""

from heart_assets.home import Home
from heart_assets.orchestration.graph import all_definitions

defs = all_definitions(Home.from_environment())
