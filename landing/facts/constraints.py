"""A manifest's hard constraints as a pandera schema, and the rows that break them."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from landing.facts.observe import present
from landing.manifest import Column, Manifest

if TYPE_CHECKING:
    import pandera.pyarrow as pandera

Test = Callable[[pa.Array], pa.Array]


class Breach(NamedTuple):
    key: str
    cause: str
    """Follows the shown cell in a sentence."""
    rows: NDArray[np.bool_]


def _tests(column: Column) -> Iterator[tuple[str, str, Test]]:
    """Each constraint's key, what is said of a cell that breaks it, and its test of values that are not missing."""

    def named(texts: tuple[str, ...], like: pa.Array) -> pa.Array:
        return pa.array([column.value(text) for text in texts], like.type)

    if allowed := column.allowed:
        yield "allowed", "is not in `allowed`", lambda values: pc.is_in(values, named(allowed, values))


def pandera_schema(manifest: Manifest) -> "pandera.DataFrameSchema":
    """For a pyarrow table of bronze rows. It gives no types, since pandera's pyarrow backend knows no decimals."""
    import pandera.pyarrow as pandera

    def check(column: Column, key: str, cause: str, test: Test | None) -> "pandera.Check":
        def passes(data: "pandera.PyArrowData") -> pa.Array:
            values = data.table[data.key]
            filled = present(values, column)
            return pc.or_kleene(pc.invert(filled), test(values)) if test else filled

        return pandera.Check(passes, name=key, description=cause, ignore_na=False, n_failure_cases=0)

    columns = {}
    for column in manifest.columns:
        checks = [] if column.nullable else [check(column, "nullable", "is missing, and `nullable` is false", None)]
        checks += [check(column, *test) for test in _tests(column)]
        columns[column.name] = pandera.Column(checks=checks, nullable=True, description=column.description or None)
    return pandera.DataFrameSchema(columns, name=manifest.source)


def breaches(schema: "pandera.DataFrameSchema", name: str, values: pa.Array) -> Iterator[Breach]:
    """Runs the column's checks one by one: `schema.validate` would say that a check failed but not on which rows."""
    table = pa.table({"value": values})
    for check in schema.columns[name].checks:
        passed = check(table, "value").check_output.to_native()["check_output"]
        if not pc.all(passed, min_count=0).as_py():
            yield Breach(check.name, check.description, ~passed.to_numpy())
