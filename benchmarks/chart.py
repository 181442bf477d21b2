"""The chart in docs/performance.md."""

WIDTH, LABELS, BARS, ROW = 720, 170, 480, 24


def write_chart(path, panels):
    """A panel of bars for each job, from the seconds of each contender. Each panel has its own scale."""
    parts, top = [], 8
    for title, seconds in panels.items():
        parts.append(
            f'<text x="12" y="{top + 16}" font-weight="bold">{title} manual, seconds (shorter is faster)</text>'
        )
        for name, value in sorted(seconds.items(), key=lambda pair: pair[1]):
            top, length = top + ROW, BARS * value / max(seconds.values())
            colour = "#1f6feb" if name.startswith("sitecomb") else "#8c959f"
            parts += [
                f'<text x="{LABELS - 8}" y="{top + 16}" text-anchor="end">{name}</text>',
                f'<rect x="{LABELS}" y="{top + 4}" width="{length:.1f}" height="16" fill="{colour}"/>',
                f'<text x="{LABELS + length + 6:.1f}" y="{top + 16}">{value:.3g}</text>',
            ]
        top += ROW + 16
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {top}" font-family="sans-serif" font-size="13">'
    )
    path.write_text("\n".join([head, '<rect width="100%" height="100%" fill="#fff"/>', *parts, "</svg>\n"]))
