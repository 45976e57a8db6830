"""Which paths are left out, in the knowledge folder and inside archives."""

import fnmatch
import re
from collections.abc import Collection, Iterable

from dropdex.model.paths.globs import matches

DEFAULT_IGNORES = (
    ".*",  # Hidden files, including Vim's swap files, LibreOffice's locks, rsync's temporary files and ._ forks.
    *("*~", "#*#", "~$*", "4913", "*.sw[ponx]", "*.kate-swp", "*___jb_*___", "*.lock", "*.lck", "*.laccdb"),
    *("*.tmp", "*.temp", "*.tmp.[0-9]*", "*.sb-????????-??????", "*.crswap", "*.~*", "__pycache__"),
    *("*.part", "*.partial", "*.filepart", "*.crdownload", "*.download", "*.opdownload", "*.aria2"),
    *("*.!qb", "*.!ut", "*.!sync", "__MACOSX", "Icon\r", "Network Trash Folder", "Temporary Items"),
    *("Thumbs.db", "ehthumbs*.db", "desktop.ini", "$RECYCLE.BIN", "System Volume Information"),
    *("*:Zone.Identifier", "*\uf03aZone.Identifier", "lost+found", "DfsrPrivate", "~snapshot"),
    *("@eaDir", "#recycle", "#snapshot", "@Recycle", "@Recently-Snapshot", "@__thumb", "@tmp"),
)
is_litter = re.compile("|".join(map(fnmatch.translate, DEFAULT_IGNORES)), re.IGNORECASE).match


def ignores(patterns: Iterable[str], path: str) -> bool:
    return any(map(is_litter, path.split("/"))) or any(matches(glob, path) for glob in patterns)


def ignores_member(patterns: Collection[str], container: str, name: str) -> bool:
    """A pattern is tried as if the container were a folder, and as if it were the knowledge folder."""
    return ignores(patterns, name) or (bool(patterns) and ignores(patterns, f"{container}/{name}"))
