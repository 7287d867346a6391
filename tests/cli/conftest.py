import pytest
from click.testing import CliRunner

from rto_mcp.cli import main


@pytest.fixture
def rto():
    def invoke(*arguments, stdin=None):
        return CliRunner().invoke(main, [*map(str, arguments)], input=stdin, catch_exceptions=False)

    return invoke
