import pytest

from woe_lib.errors import InputError
from woe_lib.text_files import read_text

TEXT = "city\n" + "Zürich\n" * 500


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_each_usual_encoding_gives_the_same_text(tmp_path, encoding):
    (tmp_path / "t.csv").write_text(TEXT, encoding)
    assert read_text(tmp_path / "t.csv", "t.csv") == TEXT


def test_one_windows_byte_in_a_utf_8_file_is_named_by_its_line(tmp_path):
    (tmp_path / "t.csv").write_bytes(TEXT.encode() + "Genève\n".encode("cp1252"))
    with pytest.raises(InputError, match="line 2 is UTF-8, and line 502 is not"):
        read_text(tmp_path / "t.csv", "t.csv")
