"""The plug-ins that watch the health of a run's hosts."""

from collections.abc import Iterator

from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin
from sitecomb.plugins.control_pages import ControlPages
from sitecomb.plugins.health.board import HealthBoard
from sitecomb.plugins.health.outages import OutageWatch
from sitecomb.plugins.health.probes import Probes
from sitecomb.plugins.health.stalls import StallWatch
from sitecomb.plugins.health.walls import WallWatch
from sitecomb.plugins.logins.session import Session


def health_plugins(engine: Engine, controls: ControlPages, session: Session) -> Iterator[Plugin]:
    """Yield them in order. Walls are looked for before outages, since a challenge may come with a 503."""
    board = HealthBoard(engine)
    probes = Probes(engine, board, controls)
    yield board
    yield probes
    if not engine.plan.folder:
        yield WallWatch(engine, board, controls, session)
    yield OutageWatch(engine, board, probes)
    yield StallWatch(engine, board, probes)
