"""What a page tells social networks and search engines that it is."""

from typing import NamedTuple

import turbohtml


class Claims(NamedTuple):
    """The kinds of page that its Open Graph type, its JSON-LD and its microdata name."""

    og_article: bool = False
    og_product: bool = False
    schema_article: bool = False
    schema_product: bool = False
    schema_list: bool = False
    schema_discussion: bool = False


def claims_of(document: turbohtml.Document) -> Claims:
    """Read a page's claims, before its scripts are cut. The JSON is only searched, which is quicker than parsing it."""
    og_type = "".join(meta.attr("content") or "" for meta in document.select("meta[property='og:type']")).lower()
    schema = "".join(script.text for script in document.select("script[type$='ld+json']"))
    schema += "".join(f'"{_type_of(item)}"' for item in document.select("[itemtype]"))
    return Claims(
        og_article="article" in og_type,
        og_product="product" in og_type,
        schema_article='Article"' in schema or '"BlogPosting"' in schema,
        schema_product='"Product"' in schema,
        schema_list='"ItemList"' in schema or '"CollectionPage"' in schema,
        schema_discussion='"DiscussionForumPosting"' in schema or '"QAPage"' in schema,
    )


def _type_of(item: turbohtml.Element) -> str:
    return (item.attr("itemtype") or "").rpartition("/")[2]
