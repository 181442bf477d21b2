"""`--scroll` and `--click`: doing what a visitor does to see all of a page."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from sitecomb.formats.actions.markup import markup_of_control
from sitecomb.plugins.actions import ActionGuard
from sitecomb.plugins.rendering.live_tab import LiveTab

_MOST_SCROLLS = 50
_MOST_CLICKS = 100  # of each selector


class _Control(Struct):
    """A link or a button that is about to be clicked."""

    html: str
    posts_form: bool


class _State(Struct):
    """The page and the chosen control, before or after a click."""

    size: int  # the number of the page's elements
    label: str
    is_usable: bool
    is_switch: bool  # a second click would undo the first


class Visit:
    """Scrolls and clicks on one page.

    The page's requests stay under the rule for what a page loads by itself, so a click cannot make it act.
    """

    def __init__(self, live: LiveTab, actions: ActionGuard) -> None:
        self.warnings: list[str] = []
        self._live = live
        self._has_end = True
        self._actions = actions

    async def see_all(self, selectors: Sequence[str], scrolls: bool) -> None:
        """Click what each selector matches, and scroll before and after, since either may bring up the other."""
        if scrolls:
            await self._scroll_to_end()
        for selector in selectors:
            await self._click_all(selector, scrolls)

    async def _scroll_to_end(self) -> None:
        if self._has_end and not await self._live.scroll(_MOST_SCROLLS):
            self._has_end = False
            self.warnings.append(f"it had not ended after {_MOST_SCROLLS} scrolls, and was taken as it stood")

    async def _click_all(self, selector: str, scrolls: bool) -> None:
        """Click each match once, and again for as long as that adds to the page, as "Load more" does."""
        again = False
        for _ in range(_MOST_CLICKS):
            if not again:
                chosen = await self._live.control("choose", selector)
                if chosen is None:
                    return
                if not self._may_click(msgspec.convert(chosen, _Control)):
                    continue

            before = await self._state()
            after = await self._click()
            if again and after.size < before.size:  # it was a switch after all, and has folded its part away
                await self._click()
            is_same_control = after.is_usable and not after.is_switch and after.label == before.label
            again = is_same_control and after.size > before.size
            if scrolls:
                await self._scroll_to_end()
        self.warnings.append(f"{selector} was clicked {_MOST_CLICKS} times, and the page was then taken as it stood")

    def _may_click(self, control: _Control) -> bool:
        markup = markup_of_control(control.html, control.posts_form)
        refusal = self._actions.of_click(markup)
        if refusal:
            self.warnings.append(f'"{markup.label}" was not clicked: {refusal.detail or "it logs out"}')
        return refusal is None

    async def _click(self) -> _State:
        await self._live.control("click")
        await self._live.settle()
        return await self._state()

    async def _state(self) -> _State:
        return msgspec.convert(await self._live.control("state"), _State)
