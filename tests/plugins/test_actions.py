"""A crawl only reads."""

import asyncio
import html
import re

import pytest

from sitecomb import Crawler, Options, audit_site
from tests.support.running import crawl, read_lines, sitecomb
from tests.support.server import Answer, links, redirect, robots, urlset

LOGIN = {"headers": {"Cookie": "s=1"}}

ALWAYS_ACTING = """
<a href="/?post=5&action=trash&_wpnonce=abc123">Trash</a>
<a href="/admin.php?do=deleteUser&id=5&csrf_token=9f8e7d6c">link</a>
<a href="/course/mod.php?delete=7&sesskey=AbCdEf1234"></a>
<a href="/index.php?title=Rose&action=rollback&from=Bob&token=0a1b2c3d4e%2B%5C">rollback</a>
<a href="/vote?id=9&how=up&auth=0123456789abcdef"><div class="arrow"></div></a>
<a href="/index.php?option=com_x&task=item.publish&0123456789abcdef0123456789abcdef=1">Go</a>
<a href="/checkout/cart/delete/id/5/form_key/Ab3dEf7hIj2lMn4p/">Remove item</a>
<a href="/x?id=5&nonce=abcdef12">Löschen</a>
<a href="/x?id=6&token=abcdef12">Supprimer</a>
<a href="/x?id=7&token=abcdef12">Eliminar entrada</a>
<a href="/unsubscribe?token=abcdef12">here</a>
<a href="/items/5/delete">Delete</a>
<a href="/list.php?action=remove&id=3">Remove</a>
<a href="/shop/?add-to-cart=12">Add to cart</a>
<a href="/news/delete.php?id=5">Delete</a>
<a href="/cart/add/5">Add to cart</a>
<a href="/index.php?hash=1a2b3c4d&mark=forums">Mark forums read</a>
<a href="/flag/flag/report/5?token=Xy12abCDefGh3456">Report as inappropriate</a>
<a href="/cart?update=1&id_product=5&token=0123456789abcdef">+</a>
<a href="/posts/3"><button onclick="return confirm(1)">Go</button></a>
<a href="/posts/4" class="btn js-confirm">Go</a>
<a href="/posts/5" data-method="delete">Bin it</a>
<a href="/posts/6" DATA-TURBO-METHOD = "POST">Go</a>
<a href="/posts/7" hx-delete="/posts/7">Go</a>
<a href="/posts/8" data-confirm="Sure?">Go</a>
<a href="/posts/9" onclick="return window.confirm('Sure?')">Go</a>
"""
ACTING_WHEN_LOGGED_IN = """
<a href="/a?action=delete&id=5">link</a>
<a href="/a?do=frobnicate&_wpnonce=abc123">link</a>
<a href="/a?op=deleteuser&id=5">link</a>
<a href="/index.php?route=account/address/delete&address_id=5">link</a>
<a href="/items/6/destroy">link</a>
<a href="/items/6/delete.html">link</a>
<a href="/delete/6">link</a>
<a href="/files/delete/report.pdf">link</a>
<a href="/delete_photo.php?id=3">link</a>
<a href="/account/delete-account">link</a>
<a href="/beitrag/5/l%C3%B6schen">link</a>
<a href="/posts/5/like">link</a>
<a href="/cart/clear">link</a>
<a href="/faq/shipping/delete/">Delete</a>
<a href="/docs/q1/delete">Delete</a>
<a href="/todo/delete-all-completed-todos">link</a>
<a href="/remove-from-cart/blue-shirt/"><i class="fas fa-minus"></i></a>
<a href="/suppression.php?id=5"><img alt=""></a>
<a href="/index.php?action=markasread;a1b2c3d4e=0123456789abcdef0123456789abcdef">link</a>
<a href="/posts/hello-world/publish/">Publish</a>
<a href="/tasks/5/done">link</a>
<a href="/videos/123/watch">Watch</a>
<a href="/node/add/article">link</a>
<a href="/me/repo/_edit/main/README.md"><svg></svg></a>
<a href="/b/5">Delete</a>
<a href="/b/6">Kommentar löschen</a>
<a href="/b/7" title="Supprimer le fichier"><svg></svg></a>
<a href="/b/8"><i class="fa fa-trash fa-lg"></i></a>
<a href="/b/9"><img src="x.png" alt="Borrar"></a>
<a href="/docs/budget/delete"><svg></svg></a>
<a href="/doku.php?id=start&do=edit">link</a>
<a href="/wiki/Rose/edit">link</a>
<a href="/page/5/bearbeiten">link</a>
<a href="/post-new.php">link</a>
<a href="/c/5">Edit this page</a>
<a href="/c?sort=up" rel="nofollow">Sort</a>
<a href="/wp-admin/">Dashboard</a>
<a href="/blog/admin/users.html">Users</a>
<a href="/doku.php?do=admin">link</a>
"""
PAGES = """
<a href="/a?action=view&id=7">Seven</a>
<a href="/list?pageToken=CiAKGjBpNDd2Nmp2">Next</a>
<a href="/get?file=a&token=0123456789abcdef">Download</a>
<a href="/get?file=b&nonce=0123456789&signature=abcdef&expires=99">Download</a>
<a href="/topic?t=5&sid=0123456789abcdef0123456789abcdef">Roses</a>
<a href="/search?q=delete">Results</a>
<a href="/index.php?title=Delete">About deleting</a>
<a href="/view?reset=1&id=4">Contact</a>
<a href="/blog/how-to-delete-your-account">How to delete your account</a>
<a href="/remove-stains/">Remove stains</a>
<a href="/2025/01/reset/">Reset</a>
<a href="/questions/123/delete-a-remote-branch">Delete a branch</a>
<a href="/sql-delete.html">DELETE</a>
<a href="/api/Context.html#logout()">logout()</a>
<a href="/docs/commands/delete/">delete</a>
<a href="/docs/admin/install">Install</a>
<a href="/docs/api/logout.html">Logout</a>
<a href="/help/delete-account">Delete account</a>
<a href="/wiki/Delete">Delete</a>
<a href="/tag/trash/">trash</a>
<a href="/archive">Archive</a>
<a href="/archive/2024">2024</a>
<a href="/author/admin/">admin</a>
<a href="/_sources/index.rst.txt" rel="nofollow">Show Source</a>
<a href="/archive?page=2">Archive</a>
<a href="/watch?v=abc123">Watch</a>
<a href="/list?mode=new&color=clear&to=DEL">New</a>
<a href="/annonce/12345?id_annonce=123456">Vélo</a>
<a href="/doku.php?id=howto:delete">delete</a>
<a href="/index.php?title=Undo">Undo</a>
<a href="/noticia.php?id=4">Del Potro gana</a>
<a href="/wiki/Admin">Admin</a>
<a href="/d/0" data-confirmed="true" data-payment-method="post">Zero</a>
<a href="/d/1" data-method="get">One</a>
<a href="/d/2" data-method="delete" data-confirm="Sure?">Delete</a> <a href="/d/2">Two</a>
"""


def hrefs(markup):
    return sorted({html.unescape(href).partition("#")[0] for href in re.findall('href="([^"]+)"', markup)})


@pytest.fixture
def mixed(site):
    site.update({"/": ALWAYS_ACTING + ACTING_WHEN_LOGGED_IN + PAGES, "*": "ok", "/robots.txt": Answer(status=404)})
    site.update({path: Answer(status=404) for path in ("/sitemap.xml", "/sitemap_index.xml")})
    return site


@pytest.mark.parametrize("options", [{}, {"ignore_robots": True}])
def test_a_logged_in_crawl_requests_the_pages_and_nothing_that_acts(mixed, options):
    crawled = crawl(mixed.url, **LOGIN, **options)
    assert sorted(mixed.pages()) == ["/", *hrefs(PAGES)]
    assert crawled.paths(reason="action") == hrefs(ALWAYS_ACTING + ACTING_WHEN_LOGGED_IN)
    assert crawled.summary.complete


def test_an_anonymous_crawl_needs_more_than_one_weak_sign(mixed):
    assert crawl(mixed.url).paths(reason="action") == hrefs(ALWAYS_ACTING)


def test_a_skipped_link_has_its_signs_stored(mixed):
    crawl(mixed.url, project="p")
    said = sitecomb("why", mixed("/posts/5"), "--project", "p").stdout
    assert "skipped, as action: it may change something: it is meant to be sent as DELETE" in said


def test_the_rule_can_be_turned_off_and_log_out_links_are_still_left(mixed):
    mixed["/"] = ALWAYS_ACTING + ACTING_WHEN_LOGGED_IN + links("/logout")
    sitecomb("crawl", mixed.url, "-H", "Cookie: s=1", "--follow-actions")
    assert sorted(mixed.pages()) == ["/", *hrefs(ALWAYS_ACTING + ACTING_WHEN_LOGGED_IN)]


def test_following_log_out_links_follows_no_other_action(site):
    ways_out = '<a href="/?action=logout&_wpnonce=abc123">x</a> <a href="/bye?nonce=abc" data-method="post">Log out</a>'
    site.update({"/": ways_out + ALWAYS_ACTING, "*": "ok"})
    crawl(site.url, **LOGIN, follow_logout=True)
    assert sorted(site.pages()) == ["/", *hrefs(ways_out)]


def test_an_icon_gives_away_a_way_out_that_is_placed_like_an_article(site):
    site["/"] = """<a href="/wiki/logout"><svg></svg></a> <a href="/x"><i class="icon-sign-out"></i></a>
        <a href="/y">Se déconnecter</a> <a href="/?mylogout=">x</a>""".encode()
    assert crawl(site.url, **LOGIN).paths(reason="log-out") == ["/?mylogout=", "/wiki/logout", "/x", "/y"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_page_that_is_not_downloaded_again_has_its_links_judged_as_before(site, encoding):
    page = Answer(ALWAYS_ACTING.encode(encoding), headers={"ETag": '"1"'})
    site["/"] = lambda hit: Answer(status=304) if "if-none-match" in hit.headers else page
    crawl(site.url)
    assert crawl(site.url).summary.unchanged == 1
    assert site.pages() == ["/", "/"]


def test_a_link_that_its_label_gave_away_is_not_followed_from_an_icon_or_a_redirect(site):
    site.update({"/": '<a href="/x/5">Delete</a>' + links("/a", "/b"), "/a": '<a href="/x/5"><svg></svg></a>'})
    site["/b"] = redirect("/x/5")
    crawl(site.url, **LOGIN)
    assert "/x/5" not in site.pages()


def test_what_is_named_listed_or_dispatched_is_requested_and_so_are_its_redirects(site):
    acting = [f"/do?action=delete&id={number}&nonce=abc123" for number in range(7)]
    site.update({"*": "ok", "/": links("/link"), "/robots.txt": robots(f"Sitemap: {site('/sitemap.xml')}")})
    site["/sitemap.xml"] = urlset(html.escape(site(acting[0])), site("/listed"))
    for path, target in zip(("/listed", "/named", "/dispatched", "/link"), acting[1:], strict=False):
        site[path] = redirect(target)
    crawler = Crawler(discover_sitemaps=True, **LOGIN)

    @crawler.handler
    def page(ctx):
        ctx.enqueue_links()
        ctx.dispatch(page, "/dispatched")
        ctx.dispatch(page, acting[5])

    crawler.run_sync([site.url, site("/named"), site(acting[6])])
    assert sorted(path for path in site.pages() if path in acting) == [*acting[:4], *acting[5:]]


VIEWS = """<a href="?paged=2">Next page</a> <a href="?status=draft">Drafts</a> <a href="?p=3" rel=nofollow>3</a>"""
NO_VIEWS = """
    <a href="?action=trash&id=5">Roses</a> <a href="?id=5">Delete</a> <a href="?id=6&_wpnonce=abc123">Roses</a>
    <a href="?do=frobnicate" rel=nofollow>Go</a> <a href="?id=7" data-method=post>7</a> <a href="post-new.php">Post</a>
    <a href="?id=8" onclick="confirm()">8</a> <a href="?logout=1">Log out</a>
"""


@pytest.mark.parametrize(("selector", "followed"), [("main", ["p=3", "paged=2", "status=draft"]), (None, [])])
def test_a_handler_may_choose_another_view_of_its_page_and_nothing_that_acts(site, selector, followed):
    site["/admin/edit.php"] = f"<main>{VIEWS}{NO_VIEWS}</main>"
    crawler = Crawler(headers={"Cookie": "user=ann"})
    crawler.handler(lambda ctx: ctx.enqueue_links(selector))
    crawler.run_sync([site("/admin/edit.php")])
    asked = {hit.path for hit in site.page_hits()} - {"/admin/edit.php"}
    assert sorted(asked) == [f"/admin/edit.php?{query}" for query in followed]


def test_a_chosen_view_stays_a_link_with_its_depth_and_its_redirects_are_judged(site):
    views = [f"/admin/edit.php?paged={number}" for number in range(1, 6)]
    site["/admin/edit.php"] = links(views[1])
    site[views[1]] = links(*views[2:])
    site[views[2]] = redirect(views[0])
    site[views[3]] = redirect("/admin/edit.php?action=trash&id=5")
    site["*"] = "ok"
    crawler = Crawler(project="views", headers={"Cookie": "user=ann"})

    @crawler.handler
    def page(ctx):
        ctx.save({"url": ctx.url, "source": ctx.request.source})
        ctx.enqueue_links("a")

    crawler.run_sync([site("/admin/edit.php")])
    sources = {item["url"]: item["source"] for item in crawler.items()}
    assert sources == {site("/admin/edit.php"): "start", **{site(views[n]): "link" for n in (0, 1, 4)}}

    sitecomb("export", "views", "--fields", "url,depth", "-o", "pages.jsonl")
    depths = {page["url"]: page["depth"] for page in read_lines("pages.jsonl")}
    assert [depths[site(views[n])] for n in (0, 1, 4)] == [2, 1, 2]


def test_an_admin_area_is_crawled_only_from_a_start_inside_it(site):
    site.update({"/go": redirect("/admin/"), "/admin/": links("/", "/admin/a", "/admin/a?action=delete")})
    site.update({"/": links("/admin/b", "/shop/admin/"), "*": "ok"})
    assert crawl(site("/go"), **LOGIN).ok == ["/", "/admin/", "/admin/a", "/admin/b"]


def test_a_link_that_was_queued_under_a_laxer_rule_is_judged_when_its_turn_comes(site):
    site["/"] = links("/a?action=delete&id=1")
    crawl(site.url, **LOGIN, follow_actions=True, max_pages=1)
    assert crawl(site.url, **LOGIN, resume=True).paths(reason="action") == ["/a?action=delete&id=1"]
    assert site.pages() == ["/"]


def test_an_audit_checks_nothing_that_acts(site, sites):
    other = sites("127.0.0.2")
    other.update({"/hop": redirect("/?action=delete&nonce=abc123"), "*": "ok"})
    site["/docs/"] = f"""
        <a href="/x/5" data-confirm="Sure?">Go</a> <a href="/wp-admin/">Admin</a> <a href="/logout">Bye</a>
        <a href="{other("/hop")}">Hop</a> <a href="{other("/comment")}" rel="nofollow">A reader's site</a>
        <img src="/ping?action=delete&id=5"> <link rel="stylesheet" href="/wp-admin/style.css?v=2">"""
    asyncio.run(audit_site(site("/docs/"), Options(**LOGIN), external=True, resources=True))
    assert sorted(site.pages()) == ["/docs/", "/wp-admin/style.css?v=2"]
    assert sorted(other.pages()) == ["/comment", "/hop"]


def test_a_download_is_no_action_unless_its_link_is(site):
    site["/"] = '<a href="/a.pdf?token=0123456789abcdef">Save</a> <a href="/b.pdf?action=delete">link</a>'
    site["*"] = Answer("%PDF", type="application/pdf")
    assert crawl(site.url, **LOGIN, download="*.pdf").summary.downloaded == 1
    assert site.pages() == ["/", "/a.pdf?token=0123456789abcdef"]


def test_a_rendered_page_may_read_and_may_not_act(site, chromium):
    site["*"] = Answer("read", type="text/plain")
    site["/"] = """<body><script>
        const asked = [
            fetch("/admin/data?_wpnonce=abc123"), fetch("/graphql", {method: "POST", body: "{}"}),
            fetch("/posts/5", {method: "DELETE"}), fetch("/posts/6/delete"), fetch("/cart/add-item", {method: "POST"}),
            fetch("/api", {method: "POST", body: new URLSearchParams({action: "options", token: "0123456789"})}),
            fetch("/ajax", {method: "POST", body: new URLSearchParams({action: "load_more", nonce: "0123456789"})}),
            fetch("/graphql", {method: "POST", body: JSON.stringify({query: "mutation { markRead }"})}),
        ];
        Promise.allSettled(asked).then(() => location = "/?post=5&action=trash&_wpnonce=abc123");
    </script>"""
    crawled = crawl(site.url, **LOGIN, render=True)
    assert sorted(site.pages()) == ["/", "/admin/data?_wpnonce=abc123", "/ajax", "/graphql"]
    assert crawled.paths(reason="action") == ["/?post=5&action=trash&_wpnonce=abc123"]


@pytest.mark.parametrize(("scope", "is_reached"), [(None, False), ("same-hostname", False), ("all", True)])
def test_another_port_is_another_site(site, sites, scope, is_reached):
    service = sites()
    site.update({"/": links(service("/status"), "/go"), "/go": redirect(service("/moved"))})
    crawl(site.url, scope=scope)
    assert bool(service.hits) == is_reached
