"""Which photos are views of one item. A group keeps photos in one split, and may hold many items."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from pipeline.core.records import Capture
from pipeline.core.study import LineParams
from pipeline.support.names import plain


def item_key(path: str, group: str, item: str, line: LineParams) -> tuple[str, str]:
    if item:
        return plain(group), plain(item)
    return (plain(group), "") if group and line.groups_are_items else ("", path)


def items_of(captures: Iterable[Capture], groups: Mapping[str, str], line: LineParams) -> list[list[Capture]]:
    """The views of each. `groups` is by path."""
    views = defaultdict(list)
    for capture in captures:
        views[item_key(capture.path, groups[capture.path], capture.item, line)].append(capture)
    return list(views.values())
