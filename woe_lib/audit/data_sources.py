"""Lists the files and queries that a spec reads its data from, and takes their checksums."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from woe_lib.audit.cache.keys import NOT_IN_KEY
from woe_lib.data.read.sources import fingerprint
from woe_lib.errors import InputError, located
from woe_lib.hashing import file_digest
from woe_lib.spec.audit import Spec
from woe_lib.spec.data import DataOptions, Source


@dataclass(frozen=True)
class DataSources:
    """A spec's `data`, and the file of each imported explainer. Paths are relative to `folder`."""

    options: DataOptions
    imported: dict[str, str]
    # A stage that takes this also takes the checksum of every source.
    folder: Path = field(metadata=NOT_IN_KEY)

    @classmethod
    def of(cls, spec: Spec, folder: Path) -> Self:
        return cls(spec.data, {name: each.path for name, each in spec.imported.items()}, folder)

    @property
    def sources(self) -> dict[str, Source]:
        """Every file or query but the model's, by its key in the spec."""
        keys = ("training", "audit", "reasons", "expectations")
        found = {f"data.{key}": getattr(self.options, key) for key in keys}
        found |= {f"explainers.{name}.path": path for name, path in self.imported.items()}
        return {key: source for key, source in found.items() if source is not None}

    def fingerprint(self, key: str, copies: Path | None = None) -> str:
        """Returns the current checksum of one of `sources`. A remote one is saved in `copies`."""
        source = self.sources[key]
        if key != "data.expectations":
            with located(f"{key}: "):
                return fingerprint(
                    source, self.folder, copies, None if key == "data.reasons" else self.options.id
                )
        if not (suite := self.folder / str(source)).is_file():
            raise InputError(
                f'{key} names "{source}", which is not in {self.folder}. Check the path.'
            )
        return file_digest(suite)
