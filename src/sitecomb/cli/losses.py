"""The exit status of a command that went on past something that it could not read."""

import logging

from sitecomb.model.errors import LOSS


class Losses(logging.Handler):
    """Watches the log for errors that are marked as losses."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.status = 0
        logging.getLogger("sitecomb").addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        """Make the status 1 after a loss."""
        if LOSS.keys() <= record.__dict__.keys():
            self.status = 1
