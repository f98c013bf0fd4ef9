"""Read a parsed page as a person would."""


def text(element):
    return " ".join(element.text_content().replace("↗", "").split())


def rows(page, table):
    """Each row of the table with this id, by column heading."""
    headings = [text(each) for each in page.xpath(f"//*[@id='{table}']//th")]
    found = page.xpath(f"//*[@id='{table}']//tbody/tr")
    return [dict(zip(headings, map(text, row), strict=True)) for row in found]


def link(page, name, within="content"):
    return next(each.get("href") for each in page.xpath(f"//*[@id='{within}']//a") if text(each) == name)
