import pytest

import vegraph as vg


@pytest.fixture
def load_text(tmp_path):
    """Load text or bytes as a file with the given name."""

    def load(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return vg.load(tmp_path / name, **options)

    return load
