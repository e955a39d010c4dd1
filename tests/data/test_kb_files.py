import csv
import datetime
import io
import unicodedata

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_krtod import Fact, InputError, KnowledgeBase, knowledge
from modeling_krtod.tables import read_table

ROWS = [
    ["name", "phone", "price", "launch date"],
    ["Plus 20", "01223 004150", "12,50", "01/02/2024"],
    ["Señor", "007", "1.10", "NA"],
    ["None", "", "None", "2024-03-01"],
]
FACTS = [Fact(row[0], slot, value) for row in ROWS[1:] for slot, value in zip(ROWS[0], row, strict=True) if value]
FACTS = [fact for fact in FACTS if fact.slot != "name"]
RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]


def as_csv(rows, **options):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | options).writerows(rows)
    return text.getvalue()


def as_workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([cell[0] if isinstance(cell, tuple) else cell for cell in row])
            for column, cell in enumerate(row, 1):
                if isinstance(cell, tuple):
                    sheet.cell(sheet.max_row, column).number_format = cell[1]
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


VARIANTS = {
    "clean.csv": as_csv(ROWS),
    "CAPITALS.CSV": as_csv(ROWS),
    "semicolons.csv": as_csv(ROWS, delimiter=";"),
    "pipes.txt": as_csv(ROWS, delimiter="|"),
    "tabs.tsv": as_csv(ROWS, delimiter="\t"),
    "declared.csv": "sep=;\n" + as_csv(ROWS, delimiter=";"),
    "bom_crlf.csv": "\ufeff" + as_csv(ROWS, lineterminator="\r\n"),
    "all_quoted.csv": as_csv(ROWS, quoting=csv.QUOTE_ALL),
    "header.csv": as_csv([[" NAME", "Phone ", "PRICE", "Launch  Date"], *ROWS[1:]]),
    "empty_rows.csv": as_csv([[], ROWS[0], [], ROWS[1], [""] * 4, *ROWS[2:], []]),
    "empty_columns.csv": as_csv([["", *row, ""] for row in ROWS]),
    "title.csv": as_csv([["Price list", "", "", ""], *ROWS]),
    "title_with_commas.csv": "Plans, prices, 2024\n\n" + as_csv(ROWS),
    "title_and_semicolons.csv": "Plans, prices, 2024\n" + as_csv(ROWS, delimiter=";"),
    "header_again.csv": as_csv([*ROWS[:2], ROWS[0], *ROWS[2:]]),
    "row_numbers.csv": as_csv([[number or "", *row] for number, row in enumerate(ROWS)]),
    "name_last.csv": as_csv([[*row[1:], row[0]] for row in ROWS]),
    "decomposed.csv": unicodedata.normalize("NFD", as_csv(ROWS)).replace("Plus 20", "Plus\xa020"),
    "facts.csv": as_csv([["Entity", "Slot", "Value"], *FACTS]),
    "rows.json": RECORDS,
    "rows.jsonl": RECORDS,
    "wrapped.json": {"plans": RECORDS},
    "by_name.json": {row["name"]: {key: row[key] for key in ROWS[0][1:]} for row in RECORDS},
    "facts.json": [fact.to_dict() for fact in FACTS],
    "book.xlsx": as_workbook(notes=[["Read me"]], plans=[["Price list"], [], *ROWS]),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_every_ordinary_form_gives_the_clean_files_facts(write, name):
    assert list(KnowledgeBase.from_file(write(name, VARIANTS[name]))) == FACTS


cells = st.text('ab0.,;|"\t\n é', min_size=1, max_size=6).map(str.strip).filter(bool)


@given(st.lists(st.tuples(cells, cells, cells), min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_any_cells_survive_any_separator(tmp_path_factory, rows, separator):
    path = tmp_path_factory.mktemp("table") / "table.csv"
    path.write_text(as_csv([("x", "y", "z"), *rows], delimiter=separator), encoding="utf-8")
    assert [tuple(row.values()) for row in read_table(path)] == rows


def test_typed_cells_read_as_they_are_shown(write, tmp_path):
    shown = {
        "20": 20.0,
        "1.10": (1.1, "0.00"),
        "007": (7, "000"),
        "15%": (0.15, "0%"),
        "1,250.50 €": (1250.5, "#,##0.00\\ [$€-407]"),
        "01223 004150": (1223004150, "00000\\ 000000"),
        "2024-03-01": datetime.datetime(2024, 3, 1),
    }
    book = as_workbook(plans=[["value"], *([cell] for cell in shown.values())])
    assert [row["value"] for row in read_table(write("typed.xlsx", book))] == list(shown)
    assert list(read_table(write("typed.json", '[{"a": 1.10, "b": null, "c": true}]'))) == [
        {"a": "1.10", "b": "", "c": "true"}
    ]
    table = pyarrow.table({"name": ["Mini"], "price": [20.0], "code": ["007"], "since": [datetime.date(2024, 3, 1)]})
    pyarrow.parquet.write_table(table, tmp_path / "typed.parquet")
    assert [fact.value for fact in KnowledgeBase.from_file(tmp_path / "typed.parquet")] == ["20", "007", "2024-03-01"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_needs_its_option(write, encoding):
    path = write("plans.csv", as_csv(ROWS).encode(encoding))
    with pytest.raises(InputError, match="not UTF-8 text.*`encoding`"):
        KnowledgeBase.from_file(path)
    assert list(KnowledgeBase.from_file(path, encoding=encoding)) == FACTS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "name,price\nMini,5\nMax,12,50\n", "line 3: '50' stands under no column"),
        ("a.csv", "name,price\nMini,12,50\nMax,13,50\n", "line 2: '50' stands under no column"),
        ("a.csv", 'name,price\nMini,"5\nMax,6\n', "line 2: .*quotes"),
        ("a.csv", "name,price\n,5\n", "line 2: 'name' is empty"),
        ("a.csv", "name,price,price\nMini,5,6\n", "two columns are named 'price'"),
        ("a.csv", "name\nMini\n", "only column is 'name'"),
        ("a.csv", "entity,slot\nMini,price\n", "lack `value`"),
        ("a.json", '[{"name": "Mini"}, 3]', "record 2: expected an object"),
        ("a.xlsx", "name,price", "cannot be read as a workbook"),
        ("a.parquet", "name,price", "cannot be read as Parquet"),
        ("a.pdf", "name,price", "unknown kind of file"),
    ],
)
def test_an_unclear_file_gets_its_cause(write, name, content, message):
    with pytest.raises(InputError, match=message):
        KnowledgeBase.from_file(write(name, content))


def test_options_settle_what_is_unclear(write):
    book = write("two.xlsx", as_workbook(old=ROWS[:2], new=ROWS))
    with pytest.raises(InputError, match="'old', 'new'.*`sheet`"):
        KnowledgeBase.from_file(book)
    assert list(KnowledgeBase.from_file(book, sheet="new")) == FACTS
    path = write("wide_title.csv", "Prices,2024\nprice,tariff\n5,Mini\n")
    assert list(KnowledgeBase.from_file(path, header_row=2, entity_column="Tariff")) == [Fact("Mini", "price", "5")]


def test_coerce_takes_any_mix(write):
    mix = [FACTS[0], FACTS[0].to_dict(), FACTS[1].to_dict() | {"score": 0.5}, {"name": "Mini", "price": 5}]
    assert list(KnowledgeBase.coerce(mix)) == [*FACTS[:2], Fact("Mini", "price", "5")]
    assert list(KnowledgeBase.coerce(str(write("a.json", RECORDS)))) == FACTS
    assert len(KnowledgeBase.coerce(None)) == len(KnowledgeBase.coerce(write("a.csv", "name,price\n"))) == 0
    with pytest.raises(InputError, match="KB item 1"):
        KnowledgeBase.coerce(["Mini"])


def test_an_endless_kb_is_refused_at_the_limit(monkeypatch):
    monkeypatch.setattr(knowledge, "MAX_FACTS", 10)
    with pytest.raises(InputError, match="more than 10 facts"):
        KnowledgeBase(iter(lambda: FACTS[0], None))
