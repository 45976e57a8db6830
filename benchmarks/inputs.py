"""Seeded files made of real prose. All chunks differ, because the pipeline embeds equal chunks only once."""

import csv
import random
from collections.abc import Iterator, Sequence
from itertools import count as numbers
from pathlib import Path


def prose(words: Sequence[str], count: int, rng: random.Random) -> str:
    """Random slices of twenty words, joined into paragraphs of about a hundred words."""
    text = []
    for done in range(0, count, 20):
        start = rng.randrange(len(words) - 20)
        text += [" ".join(words[start : start + min(20, count - done)]), ".\n\n" if done % 100 == 80 else " "]
    return "".join(text).strip() + "\n"


def write_notes(folder: Path, words: Sequence[str], files: int, words_each: int) -> None:
    """Text files, spread evenly over group-0/team-0 … group-9/team-9."""
    rng = random.Random(f"{folder.name} {files} {words_each}")
    for number in range(files):
        path = folder / f"group-{number % 10}" / f"team-{number // 10 % 10}" / f"note-{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(prose(words, words_each, rng), "utf-8")


def tickets(words: Sequence[str], rng: random.Random) -> Iterator[list[str]]:
    """A header, then an unlimited number of rows."""
    yield ["id", "opened", "amount", "note"]
    while True:
        day = f"2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
        note = prose(words, rng.randint(10, 50), rng).strip()
        yield [f"{rng.randrange(10**7):07}", day, f"{rng.random() * 1000:.2f}", note]


def write_csv(path: Path, words: Sequence[str], size: int) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        for row in tickets(words, random.Random(size)):
            writer.writerow(row)
            if file.tell() >= size:
                return


def write_orders(folder: Path, orders: int, customers: int) -> None:
    """orders.csv and customers.csv, which share the column `customer`."""
    rng, regions = random.Random(orders), ("North", "South", "East", "West")
    lines = (f"C{rng.randrange(customers):06},{rng.randrange(100_000) / 100}\n" for _ in range(orders))
    (folder / "orders.csv").write_text("customer,amount\n" + "".join(lines))
    lines = (f"C{number:06},{rng.choice(regions)}\n" for number in range(customers))
    (folder / "customers.csv").write_text("customer,region\n" + "".join(lines))


def write_pdf(path: Path, words: Sequence[str], pages: int) -> None:
    """Pages of 45 full lines, with a running header and a page number."""
    from reportlab.pdfgen.canvas import Canvas  # type: ignore[import-untyped]

    plain = [word for word in words if word.isascii() and len(word) < 20]
    rng, canvas = random.Random(pages), Canvas(str(path))
    for page in range(1, pages + 1):
        canvas.drawString(72, 810, "Annual report")
        body = canvas.beginText(72, 760)
        body.setFont("Helvetica", 10)
        body.textLines([prose(plain, 11, rng).strip() for _ in range(45)])
        canvas.drawText(body)
        canvas.drawString(290, 30, str(page))
        canvas.showPage()
    canvas.save()


def write_export(path: Path, size: int) -> None:
    """Orders that have only figures, dates and codes."""
    rng = random.Random(size)
    with path.open("w", encoding="utf-8") as file:
        size -= file.write("order_id,date,customer,sku,quantity,unit_price,total,currency,status\n")
        for number in numbers(1_000_000):
            day = f"2019-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
            quantity, price = rng.randint(1, 40), rng.randint(100, 99_999) / 100
            codes = f"C{rng.randint(1, 20_000):05},SKU-{rng.randint(1, 3_000):04}"
            state = f"{rng.choice(['EUR', 'USD', 'GBP'])},{rng.choice(['paid', 'open', 'refunded'])}"
            size -= file.write(
                f"SO-{number},{day},{codes},{quantity},{price:.2f},{quantity * price:.2f},{state}\n"
            )
            if size <= 0:
                return
