"""Reading a page as its text."""


def card(page, section, explainer, hypothesis):
    return page.locator(f"#{section} .card", has_text=f"{hypothesis} / {explainer}")


def texts(locator):
    return [" ".join(text.split()) for text in locator.all_text_contents()]


def table(locator):
    rows = locator.locator("tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )
    return [[" ".join(cell.split()) for cell in row] for row in rows]
