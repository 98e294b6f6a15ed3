"""CSV and Parquet files as people save them."""

import gzip
import subprocess
import sys
from contextlib import closing
from itertools import zip_longest

import numpy as np
import pandas as pd
import pytest

import markovcat as mc
from markovcat.data.opening import open_source
from markovcat.data.options import Options

EFFECT = mc.CausalModel("size -> drug -> cured; size -> cured").identify("cured", do="drug")
LINEAR = mc.CausalModel("dose -> gain").identify("gain", do="dose")
CASES = {
    "groß,A,1": 3,
    "groß,A,0": 1,
    "groß,B,1": 1,
    "groß,B,0": 1,
    "klein,A,0": 1,
    "klein,A,1": 1,
    "klein,B,0": 2,
}
LINES = ["size,drug,cured", *(row for row, count in CASES.items() for _ in range(count))]
CLEAN = "\n".join(LINES) + "\n"
WORDS = CLEAN.replace(",1\n", ",yes\n").replace(",0\n", ",no\n")
LONG, LONG_WORDS = (text + text.partition("\n")[2] * 4 for text in (CLEAN, WORDS))
NUMBERED = "".join(f"{i or 'id'},{line}\n" for i, line in enumerate(LONG_WORDS.splitlines()))
RIGHT = 0.6 * 3 / 4 + 0.4 * 1 / 2


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def cured(data, **options):
    table = EFFECT.estimate(data, **options)
    assert table.diagnostics.used == 10
    return table[{"drug": "A", "cured": 1}]


def with_column(cells, first=False):
    pairs = zip_longest(LINES, cells, fillvalue="x")
    return "".join(f"{cell},{line}\n" if first else f"{line},{cell}\n" for line, cell in pairs)


def with_row_names(separator, quote):
    rows = [([str(i)] if i else []) + line.split(",") for i, line in enumerate(LINES)]
    return "".join(separator.join(quote + cell + quote for cell in row) + "\n" for row in rows)


ORDINARY = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 4),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "  "),
    "space after comma": CLEAN.replace(",", ", "),
    "quoted": "\n".join(",".join(f'"{c}"' for c in line.split(",")) for line in LINES),
    "title": "Effect of drug on cured by size\n\n" + CLEAN,
    "padded title": "Trial 7,,\n,,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n\n  \n,,\n"),
    "comment": CLEAN.replace("\nklein", "\n# second site\nklein", 1),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "unnamed index": "\n".join(f"{i or ''},{line}" for i, line in enumerate(LINES)),
    "joined files": CLEAN.replace("\nklein", "\nsize,drug,cured\nklein", 1),
    "spaces round a state": CLEAN.replace("groß,A", " groß\u00a0, A ", 1),
    "a space that does not break": CLEAN.replace("groß", "a b").replace(" ", "\u00a0", 2),
    "facts above the header": "Site,North,7\n" + CLEAN,
    "markdown": "".join(f"| {line} |\n" for line in [LINES[0], "---,:-:,---", *LINES[1:]]).replace(
        ",", " | "
    ),
    "accents apart": CLEAN.replace("groß", "ü").replace("ü", "u\u0308", 2),
    "whole numbers with a point": CLEAN.replace(",1\n", ",1.0\n", 2),
    "exponents": CLEAN.replace(",1\n", ",1E+00\n"),
    "comment that names the columns": "# size,drug,cured\n" + CLEAN,
    "old header in a comment": "#cured,drug,size\n\n" + CLEAN,
    "comment with a quote": CLEAN.replace("\nklein", '\n# site,"2\nklein', 2),
    "indented comment": CLEAN.replace("\nklein", "\n  // second site\nklein", 1),
    "padded comment": CLEAN.replace("\nklein", "\n# second site,,\nklein", 1),
    "comment among spaces": CLEAN.replace(",", " ").replace("\nklein", "\n# site 2\nklein", 1),
    "every row numbered with #": "\n".join(f"#{i or ''},{line}" for i, line in enumerate(LINES)),
    "a quoted # and an #N/A": with_column(["id", '"#1"', "#N/A"], first=True),
    "spaces before quotes": CLEAN.replace(",A,", ',   "A",', 2),
    "a tab before quotes": CLEAN.replace(",A,", ',\t"A",', 2),
    "spaces after quotes": CLEAN.replace(",A,", ', "A"  ,', 2),
    "spaces before a quoted comma": with_column(["note", '  "a, b"']),
    "inch marks": with_column(["height", '70"', "", '71"']),
    "a # line inside a note": with_column(["note", '"a\n#1,b,c,d\ne"']),
    "line break in the header": with_column(['"patient\nnumber"'], first=True),
    "a remark after %": CLEAN.replace("\nklein", "\n% second site\nklein", 1),
    "% as a unit": with_column(["unit", "%", "mg"], first=True),
    "% in a name": with_column(["%fat"], first=True),
    "a gap between groups": CLEAN.replace("\nklein", "\n\nklein", 1),
    "joined files with a gap": CLEAN.replace("\nklein", "\n\nsize,drug,cured\nklein", 1),
    "savetxt": "# " + CLEAN,
    "savetxt with spaces and notes": f"# Trial 7\n# {CLEAN}# end\n".replace(",", " "),
    "savetxt twice": "# " + CLEAN.replace("\nklein", "\n# size,drug,cured\nklein", 1),
    "title above spaces": "Effect of drug on cured by size\n" + CLEAN.replace(",", " "),
    "write.table": with_row_names(" ", '"'),
    "write.table with commas": with_row_names(",", '"'),
    "write.table with tabs and no quotes": with_row_names("\t", ""),
    "write.table with a quote and no row names": with_column(['"a"', '"3\\" x"', '"\\""']),
    "a backslash at the end of a cell": with_column(["folder", '"C:\\"', '"\\"""'], first=True),
    "write.table with a quote": with_row_names(" ", '"').replace('"3"', '"3\\""'),
    "line break in a note": CLEAN.replace("\n", ',"a\nb, ""c"""\n').replace(
        '"a\nb, ""c"""', "x", 1
    ),
}


@pytest.mark.parametrize("variant", ORDINARY)
def test_an_ordinary_variant_gives_the_clean_result(saved, variant):
    path = saved(ORDINARY[variant])
    assert cured(path) == pytest.approx(RIGHT)


AMBIGUOUS = {
    "'Klein' and 'klein'": CLEAN.replace("klein", "Klein", 1),
    "'01' and '1'": CLEAN.replace(",1\n", ",01\n", 1),
    "Line 3 .* has 4 cells": CLEAN.replace("\ngroß,A,1\ngroß", "\ngroß,A,1\nsehr, groß", 1),
    "Line 12 .* has 2 cells": CLEAN + "klein,A",
    "starts on line 8 .* malformed": CLEAN.replace("klein", '"klein', 1),
    "Line 3 .* starts like a comment": with_column(["id", "1", "#2"], first=True),
    "Line 2 .* starts like a comment": with_column(["id", " // 1"], first=True),
    "Line 2 .* 'outcome'.*second header": "# size,drug,cured\n" + CLEAN.replace("cured", "outcome"),
    "Line 3 .* closes on line 5": with_column(["note", "fasting", '"', "late", '"']),
    "Line 2 .* closes on line 3": with_column(["note", '"tall', '70"'], first=True),
    "Line 1 .* closes on line 3": with_column(['"', "a", '"']),
    "Line 2 .* has 4 cells": CLEAN.replace("\n", ",5\n").replace("cured,5", "cured"),
    "'years', 'class'.*second header": with_column(["age", *"123456789", "10"], first=True).replace(
        "\n", "\nyears,class,name,yes=1\n", 1
    ),
    "Line 2 .* closes on line 4": with_column(["note", '"a, b', "c", 'd, e",']),
    "data above its header on line 4": "\n".join([*LINES[1:4], LINES[0], *LINES[4:]]),
    "in another order": CLEAN + "drug,size,cured\nA,klein,1\n",
    "Line 4 .* starts like a comment": with_column(["id", "1", "2", "%3"], first=True),
    "Line 13 .* second table": CLEAN + "\nsite,arm,open\nNorth,A,1\n",
    "Line 13 .* 'Table 2'": CLEAN + ",,\nTable 2,,\nsize,maker,open\nklein,M,1\n",
    "Line 12 .* 'site', 'arm', 'open'": CLEAN + "site,arm,open\nNorth,C,1\nSouth,D,0\n",
    "Line 12 .* 'who', 'what', 'how'": WORDS + "who,what,how\nklein,A,yes\n",
    "Line 4 .* 'x', 'y', 'z'": "\n".join([*LINES[:3], "x,y,z", *LINES[3:]]),
    "Line 2 .* '0/1', '0/1'": CLEAN.replace("\n", "\n,0/1,0/1\n", 1),
    "Line 2 .* 'How big'": WORDS.replace("\n", "\nHow big,Which,Well\nQID1,QID2,QID3\n", 1),
    "Line 12 .* 'Source: a survey'": CLEAN + "Source: a survey,,\nSee the notes,,\n",
    "'yes # checked' seems to end in a note": WORDS.replace("yes", "yes # checked", 1),
    "'yes  #sure' seems": WORDS.replace("yes", "yes  #sure", 1),
    "'no // late' seems": WORDS.replace(",no", ",no // late", 1),
    "'maybe # b' seems": WORDS + "klein,A,maybe # a\nklein,A,maybe # b\n",
    "'# lost' seems": WORDS + "klein,A, # lost\n",
    "'2 # twice' seems": CLEAN + "klein,A,2 # twice\n",
    "Line 2 .* '-', '-'": WORDS.replace("\n", "\n-,-,\n", 1),
    "'drug' .* 'mg' in its first row.*units": LONG.replace("A", "5")
    .replace("B", "9")
    .replace("\n", "\n,mg,1\n", 1),
    "Line 2 .* '0', 'sex'": NUMBERED.replace("\n", "\n0,sex,arm,well\n", 1),
    "Line 52 .* '2020', 'sex'": NUMBERED + "2020,sex,arm,well\n51,klein,A,no\n",
    "Line 52 .* 'sex', 'arm', 'well'": LONG_WORDS + "sex,arm,well\nklein,A,no\n" * 2,
    "add up the others": CLEAN + "Total,,5\n",
    "starts with 'Mean'": with_column(["id", *"0123456789"], first=True) + "Mean,,,0.6\n",
    "starts with 'Source: WHO'": CLEAN + "Source: WHO, Geneva, 1\n",
    "Line 12 .* 'From WHO', '2020'": with_column(["id", *"0123456789"], first=True)
    + "From WHO,2020,,\n",
    "Line 12 .* 'site', '2020', '2021'": CLEAN + "site,2020,2021\nNorth,1,1\n",
    "Line 2 .* '%'": CLEAN.replace("\n", "\n,,%\n", 1),
    "'yes# sure' seems": WORDS.replace("yes", "yes# sure", 1),
    "'1#why' seems": CLEAN.replace("1", "1#why", 1),
    "'NA' may be a value": CLEAN.replace("klein", "NA", 1),
    "'-' may be a value": CLEAN.replace(",0\n", ",-\n", 1),
    "also 'about 1'": CLEAN.replace(",1\n", ",about 1\n", 1),
    "2 columns named 'drug'": CLEAN.replace("\n", ",drug\n"),
    "Unknown column 'size'.*Did you mean 'Size'": CLEAN.replace("size", "Size"),
    "not UTF-8": CLEAN.encode("cp1252"),
    "not UTF-8 text": CLEAN.encode("utf-16"),
    "is empty": "\n\n",
    "no complete row": LINES[0],
    "longer than the limit": "x" * 2_000_001,
}


@pytest.mark.parametrize("message", AMBIGUOUS)
def test_an_ambiguous_variant_names_the_cause(saved, message):
    with pytest.raises(mc.MarkovError, match=message):
        EFFECT.estimate(saved(AMBIGUOUS[message]))


def test_the_remedies_that_the_messages_name(saved):
    assert cured(saved(CLEAN.encode("cp1252")), encoding="windows-1252") == pytest.approx(RIGHT)
    assert cured(saved(CLEAN.encode("utf-16")), encoding="utf-16") == pytest.approx(RIGHT)
    assert cured(saved(CLEAN + "NA,A,1\n"), missing="NA") == pytest.approx(RIGHT)
    assert cured(saved(CLEAN.replace("klein", "NA")), missing=[""]) == pytest.approx(RIGHT)
    genes = saved(CLEAN.replace("klein", "aa").replace("groß", "Aa"))
    assert cured(genes, states={"size": ["Aa", "aa"]}) == pytest.approx(RIGHT)


@pytest.mark.parametrize(
    "states",
    [("C", "C#", "C# user"), ("item", "item #3", "item # 4"), ("Lot #A", "Lot #B", "#ff0000")],
)
def test_a_hash_that_starts_no_note(saved, states):
    rows = "".join(f"klein,A,{state}\n" for state in states * 2)
    assert EFFECT.estimate(saved(f"{LINES[0]}\n{rows}")).states["cured"] == tuple(sorted(states))


@pytest.mark.parametrize(
    "text",
    [
        WORDS + "mittel,C,yes\n",
        WORDS + "mittel,,no\n",
        WORDS + "klein,C,\n",
        LONG.replace("\n", "\nklein,A,other\n", 1),
        LONG_WORDS + "unknown,unknown,unknown\n" * 2,
        LONG_WORDS + "mittel,C,maybe\n" * 9,
        NUMBERED + "51,mittel,C,maybe\n52,mittel,C,maybe\n",
        "size,drug,cured\n" + "groß,A,yes\nklein,B,no\n" * 30 + "mittel,C,maybe\n" * 2,
        WORDS + ",A,\n,C,\nklein,A,no\n",
        with_column(["age", *"0123456789"]) + "mittel,C,maybe,7\n",
        "size,drug,cured\n" + "".join(f"s{i},d{i},c{i}\n" for i in range(8)),
        "size,drug,cured\ngroß,A,yes\ngroß,A,yes\nklein,B,no\n",
    ],
)
def test_rare_states_are_data(saved, text):
    assert EFFECT.estimate(saved(text)).diagnostics.rows == text.count("\n") - 1


DOSES = ["dose,gain", *["0,0", "0,1", "1,1", "1,1", "2,0"] * 2]


def doses_after(*rows):
    return "\n".join([DOSES[0], *rows, *DOSES[1:]]) + "\n"


@pytest.mark.parametrize("word", ["mg", "tablets", "Gy", "mg per m2", "片"])
@pytest.mark.parametrize("rows", [["{},1"], ["{},0", "QID7,1"]])
@pytest.mark.parametrize("options", [{}, {"states": {"gain": [0, 1]}}, {"family": "gaussian"}])
def test_any_word_on_top_of_numbers_may_be_a_unit(saved, word, rows, options):
    with pytest.raises(mc.FormatError, match=f"'dose' .* '{word}' in its first row.*units"):
        LINEAR.estimate(saved(doses_after(*rows).format(word)), **options)


def test_a_word_on_top_of_numbers_is_what_the_user_says(saved):
    path = saved(doses_after("placebo,1"))
    table = LINEAR.estimate(path, states={"dose": ["placebo", 0, 1, 2]})
    assert (table["placebo", "1"], table[0, "1"]) == (1, 0.5)
    table = LINEAR.estimate(path, missing=["placebo"])
    assert (table.diagnostics.dropped, table.states["dose"]) == (1, ("0", "1", "2"))


@pytest.mark.parametrize(
    "text",
    [
        doses_after("3+,1"),
        doses_after("<0.5,1"),
        doses_after("placebo,1", "placebo,0"),
        doses_after("0,1", "placebo,1"),
        doses_after("placebo,1") + "0,1\n" * 600 + "sham,1\n",
        "dose,gain\nplacebo,0\n10,0\n20,1\n",
        "id," + doses_after("0,1").replace("\n", "\n7,").replace("7,", "pilot,", 1)[:-2],
    ],
)
def test_other_words_among_numbers_are_data(saved, text):
    assert LINEAR.estimate(saved(text)).diagnostics.used == text.count("\n") - 1


def test_what_looks_like_a_note_is_data_once_it_is_listed(saved):
    path = saved(WORDS + "mittel,C,no # really\n")
    table = EFFECT.estimate(path, states={"cured": ["no", "yes", "no # really"]})
    assert table.diagnostics.used == 11


def test_a_file_that_is_read_keeps_its_rows_while_another_is(saved):
    first, second = (
        open_source(saved(text, f"{len(text)}.csv"), ["drug"], Options(), "it")
        for text in (CLEAN, CLEAN + "klein,A,1\n")
    )
    with closing(first), closing(second):
        assert (first.size(), second.size()) == (10, 11)


def test_a_footer_with_no_values_is_no_row(saved):
    text = with_column(["id", *"0123456789"], first=True) + "Source: WHO,,,\n"
    assert EFFECT.estimate(saved(text)).diagnostics.rows == 10


def test_a_repeated_header_among_numbers_is_dropped(saved):
    effect = mc.CausalModel("X -> Y").identify("Y", do="X")
    assert effect.estimate(saved("X,Y\n0,1\n1,1\nX,Y\n1,0\n")).states == dict.fromkeys(
        "XY", ("0", "1")
    )
    table = EFFECT.estimate(saved(ORDINARY["joined files"].replace(",A,", ",drug,")))
    assert table["drug", 1] == pytest.approx(RIGHT)


def test_a_state_may_be_the_name_of_an_only_column(saved):
    model = mc.CausalModel("smoker -> ill").with_mechanisms(
        {"smoker": [0.5, 0.5], "ill": np.eye(2)}, {"smoker": ["smoker", "never"]}
    )
    assert model.query_many("ill", saved("smoker\nsmoker\nnever\n")).tolist() == [[1, 0], [0, 1]]


def test_a_bad_byte_far_down_is_blamed_on_the_encoding(saved):
    with pytest.raises(mc.FormatError, match="not UTF-8"):
        EFFECT.estimate(saved(CLEAN.encode() + b"klein,A,1\n" * 5000 + b"gro\xdf,A,1\n"))


def test_text_stays_text(saved):
    text = CLEAN.replace(",1\n", ",yes\n").replace(",0\n", ",no\n").replace("klein", "None")
    table = EFFECT.estimate(saved(text.replace(",A,", ",007,")))
    assert table.states == {"drug": ("007", "B"), "cured": ("no", "yes")}
    assert table[{"drug": "007", "cured": "yes"}] == pytest.approx(RIGHT)


def test_rows_that_equal_the_header_are_data_if_they_can_be(saved):
    effect = mc.CausalModel("0 -> 1").identify("1", do="0")
    assert effect.estimate(saved("0,1\n0,1\n0,0\n1,1\n"))[{"0": 0, "1": 1}] == 0.5


def test_missing_values_count_only_in_columns_that_are_read(saved):
    rows = "\n".join(line + "," for line in LINES).replace("cured,", "cured,note")
    diagnostics = EFFECT.estimate(saved(rows + "\n,A,1,x\nmittel,A,NA,x\n")).diagnostics
    assert (diagnostics.rows, diagnostics.dropped) == (12, 2)
    assert diagnostics.tables[0].missing == {"size": 1, "cured": 1}
    assert diagnostics.empty_strata[0] == "drug = A, size = mittel"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("dose,gain\n0,0.5\n1,1500.5\n2,3000.5\n", {}),
        ("dose;gain\n0;0,5\n1;1500,5\n2;3000,5\n", {}),
        ("dose;gain\n0;0,5\n1;1.500,5\n2;3\u00a0000,5\n", {}),
        ('dose,gain\n0,0.5\n1,"1,500.5"\n2,"3,000.5"\n', {}),
        ("dose,gain\n−1,−1.5e3\n1,1500\n2,3000\n3,n/a\n", {}),
        ("dose;gain\n1;1.500\n2;3.000\n", {"decimal": ","}),
        ("dose,gain\n1,1500\n2,3000\n3,-99\n", {"missing": -99}),
    ],
)
def test_numbers_as_people_write_them(saved, text, options):
    fit = LINEAR.estimate(saved(text), family="gaussian", **options)
    assert fit.matrix[0, 0] == pytest.approx(1500)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.500", "3.000"], "decimal mark or a thousands mark"),
        (["1,500", "3,000"], "decimal mark or a thousands mark"),
        (["1", "2", "3 kg"], "also '3 kg'"),
        (["1", "2", "1e999"], "infinite"),
        ([f"${i}" for i in range(30)] * 3, "amounts such as"),
    ],
)
def test_doubtful_numbers_are_refused(saved, cells, message):
    text = "dose;gain\n" + "".join(f"{i};{cell}\n" for i, cell in enumerate(cells))
    with pytest.raises(mc.MarkovError, match=message):
        LINEAR.estimate(saved(text), family="gaussian")


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_paths_and_names_are_never_patterns_or_sql(saved, tmp_path, suffix):
    names = {"size": 'a"; DROP TABLE data; --', "drug": "t.x", "cured": "T.X"}
    graph = mc.CausalModel(r'"a\"; DROP TABLE data; --" -> {"t.x" "T.X"}; "t.x" -> "T.X"')
    frame = pd.read_csv(saved(CLEAN)).rename(columns=names)
    (folder := tmp_path / "t.x=B").mkdir()
    for stem, rows in (("it's [1]*", frame), ("it's 1 decoy", frame[:3])):
        write = rows.to_csv if suffix == ".csv" else rows.to_parquet
        write(folder / (stem + suffix), index=False)
    table = graph.identify("T.X", do="t.x").estimate(folder / f"it's [1]*{suffix}")
    assert table[{"t.x": "A", "T.X": 1}] == pytest.approx(RIGHT)
    with pytest.raises(mc.MarkovError, match="no such file"):
        EFFECT.estimate(str(folder / f"*{suffix}"))


def test_compressed_and_partitioned_files(saved, tmp_path):
    assert cured(saved(gzip.compress(CLEAN.encode()), "data.csv.gz")) == pytest.approx(RIGHT)
    pd.read_csv(saved(CLEAN)).to_parquet(tmp_path / "parts", partition_cols=["drug"])
    assert cured(tmp_path / "parts") == pytest.approx(RIGHT)


@pytest.mark.parametrize("name", ["data.parquet", "data.csv.gz", "data.xlsx", "d.dta", "d.sav"])
def test_a_file_that_is_not_what_it_says(saved, name):
    with pytest.raises(mc.FormatError, match=name):
        EFFECT.estimate(saved(CLEAN, name))


@pytest.mark.parametrize(("name", "kind"), [("d.RDS", "R data"), ("d.jsonl.gz", "JSON")])
def test_other_formats_are_refused_by_name(saved, name, kind):
    with pytest.raises(mc.FormatError, match=kind):
        EFFECT.estimate(saved(CLEAN, name))


def test_a_line_break_in_a_name_is_a_space(saved):
    effect = mc.CausalModel('"new drug" -> cured').identify("cured", do="new drug")
    assert effect.estimate(saved('"new \r\ndrug",cured\r\n1,1\r\n1,0\r\n'))[1, 1] == 0.5


@pytest.mark.parametrize("delimiter", " ,\t")
def test_what_numpy_saves(tmp_path, delimiter):
    rows, header = [[0, 0.5], [1, 1500.5], [2, np.nan]], f"dose{delimiter}gain"
    np.savetxt(tmp_path / "d.txt", rows, delimiter=delimiter, header=header, footer="the end")
    fit = LINEAR.estimate(tmp_path / "d.txt", family="gaussian")
    assert fit.matrix[0, 0] == pytest.approx(1500)


def test_a_discrete_estimate_needs_no_data_frame_library(saved):
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["pandas", "pyarrow", "polars", "sklearn", "discopy", "scipy"]))
import markovcat as mc
effect = mc.CausalModel("size -> drug -> cured; size -> cured").identify("cured", do="drug")
print(effect.estimate({str(saved(CLEAN + ",,1"))!r}, interval=True, resamples=20)["A", 1])
try:
    effect.estimate({{}}, family="learned")
except mc.MarkovError as error:
    print(error)
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert output.stdout.startswith("0.6"), output.stderr
    assert "markovcat[learned]" in output.stdout
