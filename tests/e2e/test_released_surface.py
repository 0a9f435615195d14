"""Nothing that has been released goes away. `released/` lists it.

With SERVECAST_RELEASE=1 these tests add to the lists what this build has; that is for a release.
"""

import os
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest
import surface
import yaml

LISTS = Path(__file__).parent / "released"
PARTS = [surface.commands, surface.keys, surface.outputs, surface.servers, surface.python]


def read_list(path):
    places = yaml.safe_load(path.read_text())
    return {(place, name) for place, names in places.items() for name in names}


def write_list(path, entries):
    places = defaultdict(list)
    for place, name in sorted(entries):
        places[place].append(name)
    path.write_text(yaml.safe_dump(dict(places), default_flow_style=None, width=88))


@pytest.mark.parametrize("part", PARTS, ids=lambda part: part.__name__)
def test_what_was_released_is_still_there(servecast, part):
    path = LISTS / f"{part.__name__}.yaml"
    released, present = read_list(path), set(part(servecast))
    assert sorted(released - present) == []
    if os.environ.get("SERVECAST_RELEASE"):
        write_list(path, present)


def test_the_python_package_shows_nothing_but_its_list():
    import servecast

    folder = Path(servecast.__file__).parent
    assert [path.name for path in folder.glob("[!_]*") if path.suffix in ("", ".py")] == []
    assert dir(servecast) == sorted([*servecast.__all__, "__version__"])


def test_code_for_the_released_library_still_compiles():
    include = LISTS.parents[2] / "include"
    compile_it = ["c++", "-std=c++20", "-fsyntax-only", "-I", include, LISTS / "library.cpp"]
    subprocess.run(compile_it, check=True)
