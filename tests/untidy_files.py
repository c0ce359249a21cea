"""Files that a reader could be tempted to guess wrongly about, and helpers to make more."""

import io

import numpy as np
import openpyxl
import pandas as pd


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append([None if pd.isna(cell) else cell for cell in row])
    book.save(file)
    return file.getvalue()


def opened(content):
    return io.BytesIO(content.encode() if isinstance(content, str) else content)


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


def csv(table):
    return table.to_csv(index=False, lineterminator="\n")


n = np.arange(60)
TAILS = ["", ", and it was late", ", sadly, again", ", for 1,250 euros", ", thanks"]
SENTENCES = [f"Parcel {i} came on a wet day{TAILS[i * i % 7 % 5]}." for i in n]
SHOPS = pd.DataFrame({"sales": n * 37 % 41 + 3, "label": ["good", "poor", "average"] * 20})
SHOPS = SHOPS.assign(seconds=n * 11 % 13 + 1.5)
SORTED = SHOPS.sort_values("label", ascending=False, kind="stable").reset_index(drop=True)
REVIEWS = pd.DataFrame({"review": SENTENCES, "topic": ["late", "wet"] * 30})
ROWS = [list(SHOPS), *SHOPS.to_numpy().tolist()]

FILES = {
    "average last": csv(SORTED[["label", "sales", "seconds"]]),
    "total in the middle column": csv(SHOPS) + f"{SHOPS.sales.sum()},Total,{SHOPS.seconds.sum()}\n",
    "total that is a class": csv(SHOPS[["label", "sales", "seconds"]]) + "total,7,2\n",
    "sentences": lines(*SENTENCES),
    "sentences with one comma": lines(*(f"Parcel {i} came, and it was wet." for i in n)),
    "title above a column": lines("Customer mail in March", "text", *SENTENCES),
    "wide details": lines("Exported by,Ann", "Date,2024-05-01") + csv(REVIEWS),
    "small first sheet": workbook(
        labelled=ROWS[:13], raw=[["a", "b"], *([i, i % 7] for i in range(300))]
    ),
    "unknown": csv(SHOPS.assign(sales=SHOPS.sales.astype(object).mask(n % 6 == 0, "unknown"))),
    "ticket_no": csv(SORTED.assign(ticket_no=1000 + n * 7 + n % 3)),
    "rising ticket": csv(SORTED.assign(ticket=1000 + n * 7 + n % 3)),
    "minutes": csv(
        SHOPS.assign(wait=[f"{i % 9}.5 min" for i in n], run=[f"{i % 7} sec" for i in n])
    ),
    "durations in words": csv(SHOPS.assign(wait=[f"{i % 4} minutes {i % 3} seconds" for i in n])),
    "confidence": csv(SHOPS.assign(confidence=n % 5 / 5, label_source="answered")),
}
