"""Finding Chromium, and starting it cut off from the network."""

import os
import shutil
from pathlib import Path

from playwright.async_api import Browser, Error, Playwright

from sitecomb import system
from sitecomb.model.errors import UsageError

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge")
_FLAGS = (
    # Whatever is not handed to us, such as a WebSocket or a pop-up, goes to a proxy that cannot be found.
    "--proxy-server=http://nowhere.invalid",
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--blink-settings=imagesEnabled=false",
    "--js-flags=--max-old-space-size=512",
    "--disable-gpu",
)


async def launch(playwright: Playwright, given: str | None) -> Browser:
    """Start the browser that the user gave, or else one that is installed. Raises UsageError if that fails."""
    sandboxed = not system.is_root() and not os.environ.get("SITECOMB_NO_SANDBOX")  # Chromium has no sandbox for root
    path = _find(playwright, given or os.environ.get("SITECOMB_BROWSER"))
    try:
        return await playwright.chromium.launch(
            executable_path=path, args=_FLAGS, chromium_sandbox=sandboxed, handle_sigint=False, handle_sigterm=False
        )
    except Error as error:
        if sandboxed and "sandboxing failed" in error.message.lower():
            raise UsageError(
                f"{path} cannot use its sandbox here. In a container that is one already, set SITECOMB_NO_SANDBOX=1"
            ) from None
        raise UsageError(f"cannot start the browser {path}: {first_line(error)}") from None


def first_line(error: Error) -> str:
    """The gist of a Playwright error, without the name of the call and the log."""
    return error.message.partition("\n")[0].rpartition(": ")[2]


def _find(playwright: Playwright, given: str | None) -> str:
    if given:
        if found := shutil.which(str(Path(given).expanduser())):
            return found
        raise UsageError(f"there is no program {given} to render with")

    for name in (*_NAMES, playwright.chromium.executable_path, *system.installed_browsers()):
        if found := shutil.which(str(name)):
            return found
    raise UsageError(
        "rendering needs Chromium, Chrome or Edge: "
        "install one, name it with --browser, or run `playwright install chromium`"
    )
