import pytest

from sitecomb import Page
from tests.support.markdown import URL

ARTICLE = "<h1>Ferries</h1><p>They sail at dawn.</p>"
PAGES = {
    "no comments": f'<main><template id="B:0"></template><p>Loading...</p></main><div hidden id="S:0">{ARTICLE}</div>',
    "nested": """<main><!--$?--><template id="B:0"></template>Loading<!--$--><p>...</p><!--/$--><i>Wait</i>
        <!--/$--></main><div hidden id="S:0"><template id="P:a"></template><p>They sail at dawn.</p></div>
        <div hidden id="S:a"><h1>Ferries</h1></div>""",
    "template": f'<main><template id="pl-1"></template>Loading<!--pl-1--></main><template id="1">{ARTICLE}</template>',
}


@pytest.mark.parametrize("html", PAGES.values(), ids=PAGES)
def test_a_streamed_part_takes_the_place_of_its_placeholder(html):
    assert Page(html, URL).markdown == "# Ferries\n\nThey sail at dawn."


def test_the_text_has_no_placeholder_either():
    assert Page(PAGES["no comments"], URL).text == "Ferries\n\nThey sail at dawn."


def test_a_part_that_never_came_leaves_what_was_shown():
    assert Page('<!--$!--><template id="B:0"></template><p>Sorry</p><!--/$-->', URL).text == "Sorry"
