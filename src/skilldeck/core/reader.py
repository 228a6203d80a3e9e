"""How a kind of skill is read. `skilldeck.sources` finds the files, and asks each kind's reader about them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from skilldeck.core.accounts import Accounts
from skilldeck.core.document import SourceDocument
from skilldeck.core.skill import Reading


class SourceFile(Protocol):
    """A file that may hold skills. Its content is read once, when it is first asked for."""

    @property
    def path(self) -> Path: ...

    @property
    def suffix(self) -> str:
        """In lower case, with its dot."""

    @property
    def accounts(self) -> Accounts | None:
        """For a reader that must sign in somewhere. None where the file is read for no deck."""

    @property
    def text(self) -> str: ...

    @property
    def top_keys(self) -> Sequence[str]:
        """The keys at the top of a YAML file, or of the first object in a JSON file. Empty for any other."""


class Reader:
    """A kind may have a key in manifests, files of its own, or both."""

    skill_key = ""  # a manifest with this key under `skill:` is of this kind
    top_key = ""  # so is a manifest that begins with this key instead of `skill:`
    first_key = "id"  # what to write first under that

    def manifest_keys(self) -> Sequence[str]:
        """All that it takes under `skill:`."""
        return ()

    def read_manifest(self, document: SourceDocument) -> Reading:
        """`document` is what stands under the manifest's top key."""
        raise NotImplementedError

    unclaimed_suffixes: Sequence[str] = ()  # it also reads such a file where no kind claims it
    reads_urls = False

    def claims(self, file: SourceFile) -> bool:
        """Whether a file that was named by itself is this kind's."""
        return False

    def finds_skills_in(self, file: SourceFile) -> bool | None:
        """Whether to read a file that was met in a folder. None leaves that to the other kinds."""
        return None

    def read_file(self, file: SourceFile, options: dict[str, Any]) -> Reading:
        """`options` are those of `add`. One that is set and does not apply must be refused."""
        raise NotImplementedError

    def read_url(self, url: str, options: dict[str, Any]) -> Reading:
        raise NotImplementedError

    folder_file = ""  # in lower case: a file of this name makes its whole folder one skill
    bundled_folders: Sequence[str] = ()  # those within such a folder that never hold other skills

    def settle(self, reading: Reading, root: Path) -> None:
        """Adjust all that was read from a tree with a `folder_file` in it."""
