"""Event logs and tables of outcomes."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from anneal.model.trajectory import trajectory_of
from anneal.traces.cells import CellParser
from anneal.traces.formats import csv_log
from anneal.traces.reader import episodes_in
from anneal.traces.tables import SEPARATORS, Table
from tests.builders import episode

CELLS = st.text("ab é,;\t|\"'\n", min_size=1, max_size=8).map(str.strip).filter(bool)


def steps(anneal, id):
    return [(call.tool, call.args) for call in trajectory_of(anneal.json("episodes", id)).calls]


@settings(max_examples=50)
@given(
    st.lists(st.tuples(st.sampled_from(["1", "02", "x,y"]), CELLS, CELLS), max_size=8),
    st.sampled_from(SEPARATORS),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
    st.sampled_from(["", "Export of cases, March\n\n"]),
)
def test_any_way_of_writing_a_table_gives_its_rows(rows, separator, quoting, ending, title):
    writer = csv.writer(file := io.StringIO(), delimiter=separator, quoting=quoting, lineterminator=ending)
    writer.writerows([("Case ID", "ACTIVITY", "note"), *rows])
    table = Table(io.StringIO(title + file.getvalue(), newline=None), "f")
    cases = csv_log.read(table, csv_log.header_of(table, {}), CellParser(separator, None, None))
    found = {
        case.episode["id"]: [(c.tool, c.args["note"]) for c in trajectory_of(case.episode).calls] for _, case in cases
    }
    assert found == {id: [row[1:] for row in rows if row[0] == id] for id, _, _ in rows}


def test_csv_and_xes_give_the_same_episode(anneal):
    rows = "7,pay,2024-01-02T00:00Z,2.5,VIP\n7,open,2024-01-01T00:00Z,,VIP\n"
    anneal("ingest", anneal.write("log.csv", "case,activity,time,amount,case:tier\n" + rows))
    assert steps(anneal, "7") == [("open", {}), ("pay", {"amount": 2.5})]
    log = """<log><trace><string key="concept:name" value="7"/><string key="tier" value="VIP"/>
      <event><string key="concept:name" value="open"/><date key="time:timestamp" value="2024-01-01T00:00Z"/></event>
      <event><string key="concept:name" value="pay"/><date key="time:timestamp" value="2024-01-02T00:00Z"/>
        <float key="amount" value="2.5"/></event></trace></log>"""
    assert anneal.json("ingest", anneal.write("log.xes", log))["known"] == 1


def test_columns_can_be_named(anneal):
    file = anneal.write("log.csv", "Ticket,Schritt,Wann\n7,pay,2024-01-02\n7,open,2024-01-01\n")
    assert "--column" in anneal.error("ingest", file)
    assert "found: Ticket, Schritt, Wann" in anneal.error("ingest", file, "--column", "case=Tiket")
    assert "did you mean 'case'" in anneal.error("ingest", file, "--column", "cases=Ticket")
    anneal("ingest", file, "--column", "case=ticket", "--column", "activity=Schritt", "--column", "time=Wann")
    assert steps(anneal, "7") == [("open", {}), ("pay", {})]


@pytest.mark.parametrize(("mark", "amount"), [("point", 1234), ("comma", 1.234)])
def test_an_ambiguous_number_needs_its_decimal_mark(anneal, mark, amount):
    file = anneal.write("log.csv", "case;activity;amount;zip\n7;pay;1,234;01234\n")
    assert "log.csv:2: '1,234' can be read in two ways" in anneal.error("ingest", file)
    anneal("ingest", file, "--decimal", mark)
    assert steps(anneal, "7") == [("pay", {"amount": amount, "zip": "01234"})]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["(7.5)", "7.5-", "\u22127.5", "\uff17\uff0e\uff15"], [-7.5, -7.5, -7.5, 7.5]),
        (["$1,250.50", "-$3", "($2)"], [1250.5, -3, -2]),
        (["1.250,50 €", "3 €"], [1250.5, 3]),
        (["$3", "€3"], ["$3", "€3"]),
        (["1", "n/a", "NaN", "#DIV/0!"], [1, None, None, None]),
        (["EU", "NA", "1"], ["EU", "NA", 1]),
        (["Jose\u0301", "01.02.2024"], ["José", "2024-01-02"]),
    ],
)
def test_cells_are_read_as_a_spreadsheet_means_them(tmp_path, cells, values):
    rows = "".join(f"1\tpay\t{cell}\n" for cell in cells)
    (file := tmp_path / "log.tsv").write_text("case\tactivity\tx\n" + rows, encoding="utf-8")
    [(_, case)] = episodes_in([file], dates="month-first")
    assert [call.args.get("x") for call in trajectory_of(case).calls] == values


def test_one_plain_cell_settles_the_others(anneal):
    anneal("ingest", anneal.write("log.csv", "case;activity;time;n\n7;a;01/02/2024;1,234\n8;a;01/31/2024;0,5\n"))
    assert anneal.json("episodes", "7")["time"].startswith("2024-01-02")
    assert steps(anneal, "7") == [("a", {"n": 1.234})]


def test_logs_that_share_case_ids_are_told_the_way_out(anneal):
    anneal("ingest", anneal.write("a.csv", "case,activity\n1,open\n"))
    other = anneal.write("b.csv", "case,activity\n1,pay\n")
    assert "--prefix or its own --process" in anneal.error("ingest", other)
    anneal("ingest", other, anneal.write("o.csv", "id,outcome\n1,pass\n"), "--prefix", "b-")
    assert {row["id"]: row["outcome"] for row in anneal.json("episodes")} == {"1": None, "b-1": "success"}


@pytest.mark.parametrize(
    ("row", "message"),
    [("b,maybe", "'maybe' is not an outcome"), ("a,no", "'a' is both"), ("c,yes", "there is no episode 'c'")],
)
def test_a_faulty_outcome_applies_none(anneal, row, message):
    anneal("ingest", anneal.write("e.jsonl", [episode("a"), episode("b")]))
    file = anneal.write("o.csv", f"ID,Outcome\na,TRUE\nb,\n{row}\n")
    assert f"o.csv:4: {message}" in anneal.error("ingest", file)
    assert anneal.json("episodes", "--outcome", "success") == []
    assert anneal.json("ingest", file, "--skip-invalid")["relabelled"] == 1


ODD_TIMES = "case;when;activity;note\n1;15-03-2021:09.30;approve;at 9:30\n1;14-03-2021:16.05;submit;soon\n"


def test_a_time_column_that_is_not_recognised_is_reported(anneal):
    file = anneal.write("log.csv", ODD_TIMES)
    [part] = anneal.json("ingest", file)["unread"]
    assert (part["kind"], part["place"]) == ("time column 'when'", f"{file}:1")
    assert "--time-format" in anneal.error("ingest", file, "--column", "time=when")
    assert "no column has times like '%Y'" in anneal.error("ingest", file, "--time-format", "%Y")
    assert "is not a time like" in anneal.error("ingest", file, "--column", "time=when", "--time-format", "%d%d")


@pytest.mark.parametrize("form", ["%d-%m-%Y:%H.%M", "dd-MM-yyyy:HH.mm"])
@pytest.mark.parametrize("columns", [{}, {"time": "when"}])
def test_the_format_of_times_can_be_given(tmp_path, form, columns):
    (file := tmp_path / "log.csv").write_text(ODD_TIMES)
    [(_, case)] = episodes_in([file], time_format=form, columns=columns, left_out=(unread := []))
    assert [call["function"]["name"] for m in case["messages"] for call in m.get("tool_calls", ())] == [
        "submit",
        "approve",
    ]
    assert (case["time"], unread) == ("2021-03-14T16:05:00+00:00", [])


def test_a_time_column_with_a_gap_or_in_unix_time_is_reported(tmp_path):
    rows = [f"1,a,{when},171000000{n},171000000{n}" for n, when in enumerate(("14 Mar 2021", "n/a", "15 Mar 2021"))]
    (file := tmp_path / "log.csv").write_text("\n".join(["case,activity,when,logged_ts,order", *rows]))
    assert len(list(episodes_in([file], left_out=(unread := [])))) == 1
    assert [part.kind for part in unread] == ["time column 'when'", "time column 'logged_ts'"]
