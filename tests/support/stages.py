"""A stage that does next to nothing."""

from dataclasses import dataclass

from woe_lib.audit.cache.stage import CachedStage
from woe_lib.checks.catalog import read_checks, write_checks


@dataclass(frozen=True)
class WriteNoChecks(CachedStage):
    name = "checks"
    title = "Writing no checks"

    def compute(self, folder):
        write_checks(folder, [])

    def read(self, folder):
        return read_checks(folder)
