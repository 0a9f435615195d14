import json
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs" / "configuration.md"


def test_the_reference_page_is_current(servecast):
    written = servecast("schema", "--format", "markdown").stdout
    assert written == PAGE.read_text(), f"run `servecast schema --format markdown > {PAGE}`"


def test_the_json_schema_gives_types_limits_and_defaults(servecast):
    schema = json.loads(servecast("schema", "--format", "json").stdout)
    engine = schema["properties"]["engine"]
    assert engine["additionalProperties"] is False
    assert engine["properties"]["workers"]["properties"]["decode"] == {"$ref": "#/$defs/worker"}
    layout = schema["$defs"]["worker"]["properties"]["parallelism"]["properties"]
    assert layout["tensor"]["type"] == ["integer", "null"]
    assert (layout["tensor"]["minimum"], layout["tensor"]["default"]) == (1, 1)
    assert layout["pipeline"]["default"] == 1


def test_the_reference_page_names_each_section_and_type(servecast):
    written = servecast("schema", "--format", "markdown").stdout
    assert "## ``" not in written
    assert "| anything |" not in written
