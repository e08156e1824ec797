import pytest

from gotu_pl.config.yaml_reader import read_mapping
from gotu_pl.errors import InputError


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_each_unicode_encoding_is_read(tmp_path, encoding, mark):
    (path := tmp_path / "a.yaml").write_text(f"{mark}label: Höhe\n", encoding=encoding)
    assert read_mapping(path) == {"label": "Höhe"}


def test_a_binary_file_is_refused(tmp_path):
    (path := tmp_path / "a.yaml").write_bytes(b"PK\x03\x04\x00\x00")
    with pytest.raises(InputError, match="is not YAML text"):
        read_mapping(path)
