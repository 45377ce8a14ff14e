"""One file for each value of `--kind`, which is the file's name. Its class is called `KIND`."""

from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING

from riccati_verify.conformance.promise import Promise
from riccati_verify.errors import InputError

if TYPE_CHECKING:
    from riccati_verify.conformance.kind import Kind

NAMES = [module.name.replace("_", "-") for module in iter_modules(__path__)]


def kind_of(promise: Promise) -> "Kind":
    if promise.kind not in NAMES:
        raise InputError(f"the kind must be one of {', '.join(NAMES)}, not {promise.kind!r}")
    kind: Kind = import_module(f"{__name__}.{promise.kind.replace('-', '_')}").KIND(promise)
    return kind
