"""Rules for JSON-LD and microdata."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from sitecomb.formats.page import Page
from sitecomb.formats.structured_data import decode_json_ld, json_ld_blocks
from sitecomb.reports.audit.page_rules.declaring import page_check

# What Google requires for a rich result. `a|b` asks for either. Types such as Article require nothing.
_REQUIRED = {
    "Product": "name offers|review|aggregateRating|isVariantOf",
    "ProductGroup": "name",
    "Recipe": "name image",
    "Event": "name startDate location",
    "JobPosting": "title description datePosted hiringOrganization jobLocation|applicantLocationRequirements",
    "BreadcrumbList": "itemListElement",
    "FAQPage": "mainEntity",
    "QAPage": "mainEntity",
    "ProfilePage": "mainEntity",
    "LocalBusiness": "name address",
    "Restaurant": "name address",
    "Store": "name address",
    "VideoObject": "name thumbnailUrl uploadDate",
    "SoftwareApplication": "name offers aggregateRating|review",
    "Review": "author itemReviewed reviewRating",
    "Dataset": "name description",
    "DiscussionForumPosting": "author datePublished",
}
# The parts of an item that have requirements of their own, by the item's type and the property that holds them.
_REQUIRED_OF_PARTS = {
    ("Product", "offers"): "price|lowPrice|priceSpecification",
    ("Product", "aggregateRating"): "ratingValue ratingCount|reviewCount",
    ("Product", "review"): "author reviewRating",
    ("Recipe", "aggregateRating"): "ratingValue ratingCount|reviewCount",
    ("BreadcrumbList", "itemListElement"): "position name|item",
    ("FAQPage", "mainEntity"): "name acceptedAnswer",
}
_NO_VALUE: tuple[Any, ...] = (None, "", [], {})


@page_check(
    "warning",
    finds="JSON-LD that is not JSON, or has no `@context` or `@type`",
    reason="Search engines drop the whole block.",
    remedy="Write the block with a JSON encoder, and give each item a @context and a @type.",
)
def structured_data_invalid(page: Page) -> Iterator[str]:
    """JSON-LD that cannot be read."""
    for block in json_ld_blocks(page.node):
        try:
            values = decode_json_ld(block)
        except ValueError as error:
            problem = str(error).partition(": line")[0]  # the position differs between the pages of a template
            yield f"a JSON-LD block is not valid JSON: {problem}"
            continue
        for item in _objects(values):
            if "@context" not in item:
                yield "a JSON-LD block has no @context"
            elif "@type" not in item and "@graph" not in item:
                yield "a JSON-LD block has no @type"


@page_check(
    "warning",
    finds="A product, recipe, event or the like that lacks what Google requires, in JSON-LD or microdata",
    reason="Google shows no rich result for an item that lacks a required property.",
    remedy="Add the property, or remove the item.",
)
def structured_data_incomplete(page: Page) -> Iterator[str]:
    """Structured data that lacks what Google requires."""
    for item in _items(page):
        for kind in _types(item):
            for missing in _missing(item, _REQUIRED.get(kind, "")):
                yield f"its {kind} has no {missing}"
            yield from _faults_of_parts(item, kind)


def _faults_of_parts(item: Mapping[str, Any], kind: str) -> Iterator[str]:
    for (owner, name), required in _REQUIRED_OF_PARTS.items():
        for part in _objects(item.get(name)) if owner == kind else ():
            for missing in _missing(part, required):
                yield f"the {name} of its {kind} has no {missing}"


def _items(page: Page) -> list[Mapping[str, Any]]:
    """The page's own items, with the blocks that share an `@id` put together."""
    values = list(page.microdata) if page.node.select_one("[itemscope]") else []
    for text in json_ld_blocks(page.node):
        with suppress(ValueError):
            values += decode_json_ld(text)

    items: dict[object, dict[str, Any]] = {}
    for block in _objects(values):
        for item in (block, *_objects(block.get("@graph"))):
            items.setdefault(str(item.get("@id") or id(item)), {}).update(item)
    return list(items.values())


def _objects(value: Any) -> Iterator[Mapping[str, Any]]:
    if isinstance(value, dict):
        yield value
    elif isinstance(value, list):
        for each in value:
            yield from _objects(each)


def _types(item: Mapping[str, Any]) -> list[str]:
    declared = item.get("@type")
    return [str(each).rpartition("/")[2] for each in (declared if isinstance(declared, list) else [declared])]


def _missing(item: Mapping[str, Any], required: str) -> Iterator[str]:
    is_reference = "@id" in item and item.keys() <= {"@id", "@type"}
    for choice in () if is_reference else required.split():
        names = choice.split("|")
        if all(item.get(name) in _NO_VALUE for name in names):
            yield " or ".join(names[:3])
