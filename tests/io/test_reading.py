import pytest

import cotjax
from cotjax.io import reading
from cotjax.io.reading import read_text

WIDE = [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]
TEXTS = [
    "0 1 a\n1\n",
    "0 1 é\n",
    "S -> é S | “x”\n",
    "0\t1\tü\tü\t0.0\n1\t2\t\t\t0.0\n2\t0.0\n",
    "input,target\n" + "0 1,1\n" * 20_000 + "é,1\n",
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", *WIDE])
def test_every_listed_encoding(tmp_path, encoding):
    for text in TEXTS:
        (tmp_path / "file").write_bytes(text.encode(encoding))
        assert read_text(tmp_path / "file") == text


@pytest.mark.parametrize("text", ["", "ε", "¬¬¬→→§§", "Ã©", "x" + "é" * 100_000], ids=len)
def test_good_utf_8_is_never_read_otherwise(tmp_path, text):
    (tmp_path / "file").write_bytes(text.encode())
    assert read_text(tmp_path / "file") == text


def test_damaged_text_is_refused(tmp_path):
    (tmp_path / "file").write_bytes(b"a" * 70_000 + b"\x81")
    with pytest.raises(cotjax.InputError, match="damaged"):
        read_text(tmp_path / "file")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("shift", range(4))
def test_a_long_file_is_read_whole_wherever_its_first_accent_is(
    tmp_path, monkeypatch, encoding, shift
):
    monkeypatch.setattr(reading, "_BLOCK_BYTES", 256)
    wide = "é€" if encoding == "cp1252" else "é€\N{GRINNING FACE}"
    text = "a b\n" * 120 + " " * shift + f"{wide * 30}\n" * 5
    (tmp_path / "long.txt").write_bytes(text.encode(encoding))
    assert reading.read_text(tmp_path / "long.txt") == text
