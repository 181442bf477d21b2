"""A child for the supervisor. Its order says how it is to end."""

import os
import threading
import time

from sitecomb.processes.supervised_child import ChildReport, serve


class Report(ChildReport):
    said: str = ""


def carry_out(order):
    if order == "die":
        os._exit(3)
    if order == "hang":
        time.sleep(120)
    if order == "linger":
        threading.Thread(target=time.sleep, args=(120,)).start()
    return Report(said=order)


if __name__ == "__main__":
    serve(str, carry_out)
