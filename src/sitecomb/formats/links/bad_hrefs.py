"""The hrefs that a browser cannot follow."""

import re
from difflib import get_close_matches

from ada_url import join_url

from sitecomb.model.urls import hostname_of

# The schemes that browsers handle themselves, or hand to the system or to a common app.
_SCHEMES = """
    about blob data javascript view-source chrome chrome-extension edge moz-extension intent android-app
    mailto tel sms smsto mms fax callto sip sips facetime facetime-audio imessage geo maps comgooglemaps waze wtai
    ftp ftps sftp ssh telnet git svn rsync smb afp vnc rdp ldap ldaps gopher gemini finger news nntp snews ws wss
    irc ircs irc6 xmpp matrix aim ymsgr msnim skype whatsapp tg viber line weixin wechat sgnl signal threema
    slack discord msteams zoommtg zoomus webex mumble ts3server fb fb-messenger twitter instagram linkedin snapchat
    youtube spotify music steam market itms itms-apps itms-appss itms-services itmss macappstore amzn uber
    feed webcal webcals podcast podcasts pcast itpc overcast rtsp rtmp vlc magnet ed2k ipfs ipns nostr urn doi
    bitcoin ethereum lightning monero litecoin upi venmo paypal payto otpauth openpgp4fpr
    vscode vscode-insiders vscodium cursor jetbrains idea xcode github-mac github-windows x-github-client sourcetree
    obsidian notion figma evernote zotero raycast shortcuts onenote microsoft-edge googlechrome apt snap appstream
    flatpak man info help docker-desktop
"""
_KNOWN_SCHEMES = frozenset(_SCHEMES.split())
_FAMILIES = ("web+", "ms-", "x-apple", "git+", "svn+", "vnd.", "com.")
_OFTEN_MISTYPED = ("http", "https", "mailto", "tel", "javascript")
_LOCAL_FILE = re.compile(r"file:|[a-z]:")
_HOST_AND_PORT = re.compile(r"[a-z\d.-]+:\d{2,5}(?:[/?#]|$)")
_POSSIBLE_HOST = re.compile(r"(?:[\w-]++\.?)++|.*:.*")  # a name, or an IPv6 address

UNKNOWN_SCHEME = "only an app that knows its scheme can open it"


def href_fault(href: str, base: str) -> str | None:
    """Why a browser cannot follow the href. None if it can, as it can `mailto:` and the schemes of common apps."""
    if href.partition(":")[0] in _KNOWN_SCHEMES:  # the usual hrefs that are not HTTP need no parsing
        return None
    try:
        url = join_url(base, href)
    except ValueError:
        return "it is not a valid address"

    scheme = url.partition(":")[0]
    if scheme in ("http", "https") or scheme in _KNOWN_SCHEMES or scheme.startswith(_FAMILIES):
        return None
    if _LOCAL_FILE.match(url):
        return "it names a file on its author's computer"
    if _HOST_AND_PORT.match(url):
        return "it lacks its http:// or https://"
    if meant := get_close_matches(scheme, _OFTEN_MISTYPED, 1, 0.7):
        return f"its {scheme}: looks like a mistyped {meant[0]}:"
    if "http" in scheme:
        return "it has stray text before its http: or https:"
    return UNKNOWN_SCHEME


def host_fault(url: str) -> str | None:
    """Why no server can have the host of a URL that is valid in form, such as `https://https://example.com/`."""
    hostname = hostname_of(url)
    if hostname in ("http", "https"):
        return "its http:// or https:// is doubled"
    if not _POSSIBLE_HOST.fullmatch(hostname):
        return f"no host can have the name {hostname}"
    return None
