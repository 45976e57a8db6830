"""Messy tables are made from known values. Every answer is the true one or is refused, and a clean table answers."""

import csv
import io
import random
import sqlite3
from datetime import date, timedelta

import pytest

from dropdex.errors import UsageError
from tests.unit.search.indexed_project import IndexedProject, embed

SUPPLIERS = ["Allen", "Müller", "Total Energies", "Boots", "Summit"]
QUERIES = [
    "SELECT sum(Amount), count(*) FROM t1",
    "SELECT max(Amount), min(Amount), round(avg(Amount), 4) FROM t1",
    "SELECT lower(Region), sum(Amount) FROM t1 GROUP BY Region ORDER BY 1",
    "SELECT sum(Amount) FROM t1 WHERE Region = 'North'",
    "SELECT count(*) FROM t1 WHERE 'Müller' <> trim(Supplier)",
    "SELECT sum(Amount) FROM t1 WHERE Supplier IN ('Allen', 'Total Energies')",
    "SELECT count(DISTINCT Supplier) FROM t1",
    "WITH x(d, a) AS (SELECT Day, Amount FROM t1) SELECT sum(a) FROM x WHERE '2024-02-10' >= date(d)",
    "SELECT strftime('%m', Day), sum(Amount) FROM t1 GROUP BY 1",
    "SELECT count(*) FROM (SELECT * FROM t1) WHERE Amount BETWEEN 500 AND 1500",
    "SELECT Qty FROM t1 ORDER BY Amount DESC LIMIT 2",
    "SELECT round(1.0 * sum(Qty * Amount) / sum(Qty), 4) FROM t1",
]
MESSES = [
    "subtotals",
    "total",
    "case",
    "credit",
    "estimate",
    "note",
    "label once",
    "header",
    "long row",
    "early days",
]


def records(rng, messes):
    days = [date(2024, 1, 1) + timedelta(rng.randrange(90)) for _ in range(rng.randrange(4, 25))]
    days = (
        [day.replace(day=day.day % 12 + 1) for day in days]
        if "early days" in messes
        else [date(2024, 1, 31), *days]
    )
    regions = sorted(rng.choice(["East", "North", "South"]) for _ in days)
    amounts = rng.sample(range(-20_000, 300_000), len(days))
    return [
        (region, day, rng.choice(SUPPLIERS), rng.randrange(1, 9), amount / 100)
        for region, day, amount in zip(regions, days, amounts, strict=True)
    ]


def written(rng, rows, messes):
    is_german, currency = rng.random() < 0.3, rng.choice(["", "$", "€"])
    form = "%d.%m.%Y" if is_german else rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y"])

    def figure(value):
        text = currency + f"{abs(value):,.2f}".translate(str.maketrans(",.", ".,") if is_german else {})
        return (
            text
            if value >= 0
            else f"{text} CR"
            if "credit" in messes
            else rng.choice([f"-{text}", f"({text})"])
        )

    def total(label, some):
        sums = [sum(row[3] for row in some), figure(sum(row[4] for row in some))]
        return [label, "", "", *sums]

    header, odd = ["Region", "Day", "Supplier", "Qty", "Amount"], rng.randrange(len(rows))
    lines, label = [header], rng.choice(["Subtotal", "{} total", "Total {}", "{}", ""])
    for at, (region, day, supplier, quantity, amount) in enumerate(rows):
        shown = "" if "label once" in messes and at and rows[at - 1][0] == region else region
        name = rng.choice([str.upper, str.lower, str])(supplier) if "case" in messes else supplier
        lines.append([shown, day.strftime(form), name, quantity, figure(amount)])
        if at == odd and "estimate" in messes:
            lines[-1][-1] += " (est.)"
        elif at == odd and "long row" in messes:
            lines[-1][-1:] = figure(amount).replace(".", ",").rsplit(",", 1)
        if at == odd and "header" in messes:
            lines.append(header)
        if "subtotals" in messes and rows[at + 1 :][:1] not in [[row] for row in rows if row[0] == region]:
            lines.append(total(label.format(region), [row for row in rows if row[0] == region]))
    lines += [total(rng.choice(["Total", "Grand total", "Summe", ""]), rows)] * ("total" in messes)
    lines += [["Source: the ledger"]] * ("note" in messes)
    text = io.StringIO()
    csv.writer(text, delimiter=";" if is_german else ",").writerows(lines)
    return text.getvalue()


def truth(rows, sql):
    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE t1 (Region, Day, Supplier, Qty, Amount)")
    db.executemany("INSERT INTO t1 VALUES (?, ?, ?, ?, ?)", [(a, str(day), *rest) for a, day, *rest in rows])
    found = [pytest.approx(list(row), abs=2e-4) for row in db.execute(sql)]
    db.close()
    return found


def check(project, seed, queries):
    """Returns how many were refused."""
    rng, refused = random.Random(seed), 0
    messes = rng.sample(MESSES, seed % 4)
    rows = records(rng, messes)
    project.put_file("a.csv", text := written(rng, rows, messes))
    for sql in rng.sample(QUERIES, queries):
        try:
            assert project.view.query("a.csv", sql).rows == truth(rows, sql), f"{messes}\n{sql}\n{text}"
        except UsageError as error:
            assert messes and error.problem.code in ("ambiguous", "unclear_table"), f"{error}\n{sql}\n{text}"
            refused += 1
    return refused


@pytest.mark.parametrize("seeds", [range(1, 4), pytest.param(range(4, 44), marks=pytest.mark.slow)])
def test_an_answer_is_true_or_refused_and_a_clean_table_is_never_refused(tmp_path, seeds):
    project = IndexedProject(tmp_path, lambda text: embed("any"))
    assert sum(check(project, seed, 3) for seed in seeds) < len(seeds)
