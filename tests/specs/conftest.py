import pytest

import combinator as cb


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """The estimator that this text, or these bytes, describe."""
    path = tmp_path_factory.mktemp("specs") / "spec.toml"

    def read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return cb.from_toml(path)

    return read
