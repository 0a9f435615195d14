"""Pack the report's page, its scripts and Plotly into one file, to which a report adds its data.

usage: pack_page.py PAGE_FOLDER OUTPUT_FOLDER
"""

import base64
import gzip
import json
import sys
from importlib.metadata import distribution
from pathlib import Path


def import_map(folder: Path) -> str:
    """Lets the modules import each other by file name, though none is a file any more."""
    imports = {}
    for path in sorted(folder.glob("*.js")):
        source = path.read_bytes() + f"//# sourceURL={path.name}\n".encode()
        imports[path.name] = "data:text/javascript;base64," + base64.b64encode(source).decode()
    return json.dumps({"imports": imports})


def main() -> None:
    folder, output = map(Path, sys.argv[1:])
    plotly = distribution("plotly")
    library = Path(str(plotly.locate_file("plotly/package_data/plotly.min.js"))).read_bytes()
    license_text = plotly.read_text("licenses/LICENSE.txt")
    if license_text is None:
        sys.exit("the plotly package has no licence file")
    parts = {
        "STYLE": "".join(path.read_text("utf-8") for path in sorted(folder.glob("*.css"))),
        "IMPORT_MAP": import_map(folder),
        "PLOTLY_LICENSE": license_text,
        "PLOTLY": base64.b64encode(gzip.compress(library, mtime=0)).decode(),
    }
    page = (folder / "index.html").read_text("utf-8")
    for name, text in parts.items():
        page = page.replace(f"@{name}@", text)
    (output / "plotly").mkdir(parents=True, exist_ok=True)
    (output / "plotly" / "LICENSE.txt").write_text(license_text, "utf-8")
    (output / "page.html").write_text(page, "utf-8")


if __name__ == "__main__":
    main()
