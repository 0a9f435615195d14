"""Unpack the conda-forge packages of a lock file into a folder, checking their hashes.

usage: install_dependencies.py LOCK PREFIX CHANNEL
"""

import asyncio
import json
import shutil
import sys
from pathlib import Path

from rattler import Channel, PackageRecord, RepoDataRecord, install
from rattler.package import BuildString


def record(line: str, channel_url: str) -> RepoDataRecord:
    digest, path = line.split()
    subdir, file_name = path.split("/")
    name, version, build = file_name.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
    sha256 = bytes.fromhex(digest)
    package = PackageRecord(name, version, BuildString(build), 0, subdir, sha256=sha256)
    return RepoDataRecord(package, file_name, channel_url + path, channel_url)


def keep_licenses(prefix: Path) -> None:
    """Installing leaves them behind in the download cache, and a wheel must carry them."""
    for path in prefix.glob("conda-meta/*.json"):
        package = json.loads(path.read_bytes())
        licenses = Path(package["extracted_package_dir"], "info", "licenses")
        if licenses.exists():  # gcc's packages have none
            shutil.copytree(licenses, prefix / "licenses" / package["name"], dirs_exist_ok=True)


def main() -> None:
    lock, prefix, channel = sys.argv[1:]
    channel_url = Channel(channel).base_url
    records = [record(line, channel_url) for line in Path(lock).read_text().splitlines()]
    asyncio.run(install(records, prefix, show_progress=False))
    keep_licenses(Path(prefix))


if __name__ == "__main__":
    main()
