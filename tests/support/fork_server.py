"""Commands that start quickly, by forking from a server that has already imported sitecomb.

Most of a short command's time goes to imports. A forked command is still a process of its own, with its own folder,
environment, output and exit status, and it runs `sitecomb.__main__` to its end.

The server is this file run as a script. Its standard input is a socket, on which it answers one message at a time.
"""

import atexit
import functools
import gc
import importlib
import json
import os
import pkgutil
import runpy
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

COMMAND = [sys.executable, "-P", "-m", "sitecomb"]

_CAN_FORK = sys.platform == "linux"  # the system libraries of macOS do not survive a fork
_LONGEST_MESSAGE = 1 << 20


def spawn(arguments, stdout, stderr):
    """Start a command that writes to these open files. Where forking is not safe, it gets a new interpreter."""
    arguments = [str(argument) for argument in arguments]
    if not _CAN_FORK:
        return subprocess.Popen([*COMMAND, *arguments], stdout=stdout, stderr=stderr)

    order = {"arguments": arguments, "folder": os.getcwd(), "environment": dict(os.environ)}  # noqa: PTH109
    return ForkedProcess(_server().ask(order, [stdout.fileno(), stderr.fileno()]))


class ForkedProcess:
    """The part of `subprocess.Popen` that tests use, for a child of the server."""

    def __init__(self, pid):
        self.pid = pid
        self.returncode = None

    def poll(self):
        """The exit status, or None while the process runs."""
        if self.returncode is None:
            self.returncode = _server().ask({"poll": self.pid})
        return self.returncode

    def wait(self, timeout=120):
        """The exit status, once the process has ended."""
        deadline = time.monotonic() + timeout
        while self.poll() is None:
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired("sitecomb", timeout)
            time.sleep(0.02)
        return self.returncode

    def terminate(self):
        """Send SIGTERM."""
        self._send(signal.SIGTERM)

    def kill(self):
        """Send SIGKILL."""
        self._send(signal.SIGKILL)

    def _send(self, number):
        if self.poll() is None:  # only `poll` reaps the process, so the id is still its own
            os.kill(self.pid, number)


class _Server:
    """A test process's connection to its server, which ends when the connection closes."""

    def __init__(self):
        self._lock = threading.Lock()
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            # Pipes, because Python sets up `sys.stdout` for the kind of file that it finds, and children inherit that.
            self._process = subprocess.Popen(
                [sys.executable, "-P", __file__], stdin=theirs, stdout=subprocess.PIPE, stderr=subprocess.PIPE
            )

    def ask(self, message, files=()):
        with self._lock:
            socket.send_fds(self._socket, [json.dumps(message).encode()], files)
            with suppress(ConnectionResetError):
                if answer := self._socket.recv(_LONGEST_MESSAGE):
                    return json.loads(answer)
        raise RuntimeError(f"the fork server has died:\n{self._process.communicate()[1].decode()}")

    def close(self):
        self._socket.close()
        self._process.kill()
        self._process.communicate()


@functools.cache
def _server():
    server = _Server()
    atexit.register(server.close)
    return server


# The rest runs in the server and its children.

_endings = []  # in a child, the status that its command has exited with


def _import_sitecomb():
    package = importlib.import_module("sitecomb")
    for module in pkgutil.walk_packages(package.__path__, "sitecomb."):
        if not module.name.endswith(("__main__", "windows", "parquet")):  # pyarrow starts threads
            importlib.import_module(module.name)

    assert len(os.listdir("/proc/self/task")) == 1, "an import has started a thread"  # noqa: PTH208
    gc.freeze()  # or each child's first collection would copy all the memory that it shares


def _serve():
    """Answer messages. This returns only in a child, with that child's order and files."""
    with socket.socket(fileno=os.dup(0)) as tests:
        while True:
            data, files, _, _ = socket.recv_fds(tests, _LONGEST_MESSAGE, 2)
            if not data:
                sys.exit()
            message = json.loads(data)

            if "poll" in message:
                pid, status = os.waitpid(message["poll"], os.WNOHANG)
                answer = os.waitstatus_to_exitcode(status) if pid else None
            else:
                answer = os.fork()
                if answer == 0:
                    return message, files

            for file in files:
                os.close(file)
            tests.send(json.dumps(answer).encode())


def _become_command(order, files):
    for number, file in enumerate([os.open(os.devnull, os.O_RDONLY), *files]):
        os.dup2(file, number)
        os.close(file)

    os.chdir(order["folder"])
    os.environ.clear()
    os.environ.update(order["environment"])
    sys.argv[1:] = order["arguments"]
    try:
        runpy.run_module("sitecomb", run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        _endings.append(ending.code)
        raise


def _skip_teardown():
    """Exit before Python takes its modules apart, which copies the shared memory and costs more than most commands."""
    if _endings and isinstance(_endings[0], int):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(_endings[0])


if __name__ == "__main__":
    atexit.register(_skip_teardown)  # first, so that it runs after the threads have ended and the other handlers
    _import_sitecomb()
    _become_command(*_serve())
