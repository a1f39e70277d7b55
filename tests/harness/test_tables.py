import gzip
import zipfile

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import HarnessError, read_table

CLEAN = 'id,name,price\n007,"Köln, DE",1.50\n008,NA,\n'
CELLS = {"id": ["007", "008"], "name": ["Köln, DE", "NA"], "price": ["1.50", ""]}


def saved(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "id;name;price\n007;Köln, DE;1.50\n008;NA;\n",
        "sep=;\nid;name;price\n007;Köln, DE;1.50\n008;NA;\n",
        "id\tname\tprice\n007\tKöln, DE\t1.50\n008\tNA\t",
        "Sales report\n\n" + CLEAN,
        "Sales report,,\n,,\n" + CLEAN + ",,\n\n  \n",
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("id,name", " id , name"),
    ],
)
def test_saved_forms_give_the_same_cells(tmp_path, text):
    assert read_table(saved(tmp_path, text)).to_dict("list") == CELLS


def test_decimal_commas_do_not_pass_for_separators(tmp_path):
    table = read_table(saved(tmp_path, "a;b\n1,5;2,5\n3,5;4,5\n5,5;6,5\n"))
    assert table.to_dict("list") == {"a": ["1,5", "3,5", "5,5"], "b": ["2,5", "4,5", "6,5"]}


def test_compressed_and_zipped_files(tmp_path):
    with zipfile.ZipFile(tmp_path / "table.csv.zip", "w") as archive:
        archive.writestr("table.csv", CLEAN)
        archive.writestr("__MACOSX/._table.csv", "junk")
    pd.DataFrame(CELLS).set_index("id").to_parquet(tmp_path / "table.parquet")
    packed = saved(tmp_path, gzip.compress(CLEAN.encode()), "table.csv.gz")
    for path in (packed, tmp_path / "table.csv.zip", tmp_path / "table.parquet"):
        assert read_table(path).to_dict("list") == CELLS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(tmp_path, encoding):
    path = saved(tmp_path, CLEAN.encode(encoding))
    with pytest.raises(HarnessError, match=r"data\.encoding"):
        read_table(path)
    assert read_table(path, encoding=encoding).to_dict("list") == CELLS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv", "a,b\n1,2\n3,4,5\n6,7\n", "does not fit its header"),
        ("t.csv", "a,a\n1,2\n", "several columns named 'a'"),
        ("t.csv", b"a,b\n" + b"1,2\n" * 9000 + b"\xe9,2\n", "not utf-8"),
        ("t.csv.gz", gzip.compress(CLEAN.encode())[:-12], "cannot be read"),
        ("t.parquet", "a,b\n", "cannot be read"),
    ],
    ids=["empty", "ragged", "repeated", "late-bytes", "cut-gz", "not-parquet"],
)
def test_a_broken_file_is_named_with_its_cause(tmp_path, name, content, message):
    with pytest.raises(HarnessError, match=f"{name}.*{message}"):
        read_table(saved(tmp_path, content, name))


def test_a_header_alone_is_a_table_without_rows(tmp_path):
    assert read_table(saved(tmp_path, "a,b")).to_dict("list") == {"a": [], "b": []}


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text(alphabet='a1,;|"\n é', max_size=6), min_size=1, max_size=40), st.sampled_from(",;\t"))
def test_any_text_survives_pandas_and_back(tmp_path_factory, cells, separator):
    table = pd.DataFrame({"id": [str(row) for row in range(len(cells))], "text": cells})
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    table.to_csv(path, index=False, sep=separator)
    assert read_table(path).to_dict("list") == table.to_dict("list")
