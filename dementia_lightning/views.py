"""Views: what an extractor says about each of its arrays, and all that a model knows of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, overload

from dementia_lightning.errors import SetupError

Kind = Literal["rgb", "flow", "vector"]

DTYPES = {"rgb": "uint8", "flow": "float16", "vector": "float32"}
"""The type of each kind's array."""


class ViewError(SetupError):
    """An extractor's arrays break the rules for views. The fault is its own, not a recording's."""


@dataclass(frozen=True)
class View(Sequence[int]):
    """One input of a model. Make it with `rgb`, `flow` or `vector`. It indexes as its shape.

    Attributes:
        kind: `rgb` is a uint8 picture, `flow` a stack of float16 motion fields in pixels, and
            `vector` a row of float32 numbers with NaN for what was not seen.
        shape: Of one sample: `(3, H, W)`, `(fields, H, W)` or `(F,)`.
        names: Of a vector's numbers. An embedding may have none.
        units: One for each name. An empty one is a pure number, or is not known.
        axis: The direction that flow measures: `x` is to the right, and `y` is down.
        shows_people: Whether a person could be recognised in it, as by a face, voice or words.
        shows_length: Whether it gives away how long the recording was, as a half-empty plot does.
    """

    kind: Kind
    shape: tuple[int, ...]
    names: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    axis: Literal["x", "y"] | None = None
    shows_people: bool = True
    shows_length: bool = False

    @classmethod
    def rgb(cls, height: int, width: int, *, shows_people: bool = True) -> Self:
        """A picture. Give `shows_people=False` for a plot."""
        return cls("rgb", (3, height, width), shows_people=shows_people)

    @classmethod
    def flow(cls, fields: int, height: int, width: int, *, axis: Literal["x", "y"]) -> Self:
        """Optical flow along one axis."""
        return cls("flow", (fields, height, width), axis=axis)

    @classmethod
    def vector(
        cls, columns: Mapping[str, str] | Sequence[str] | int, *, shows_people: bool = False
    ) -> Self:
        """Numbers, from their units by name, from their names alone, or from how many there are."""
        if isinstance(columns, int):
            return cls("vector", (columns,), shows_people=shows_people)
        units = tuple(columns.values()) if isinstance(columns, Mapping) else ()
        return cls("vector", (len(columns),), tuple(columns), units, shows_people=shows_people)

    def __post_init__(self) -> None:
        # Plain tuples, so that a view equals its copy from a cache entry or a checkpoint.
        object.__setattr__(self, "shape", tuple(map(int, self.shape)))
        object.__setattr__(self, "names", tuple(map(str, self.names)))
        object.__setattr__(self, "units", tuple(map(str, self.units or [""] * len(self.names))))
        object.__setattr__(self, "shows_people", self.kind != "flow" and bool(self.shows_people))
        is_valid = {
            "rgb": len(self) == 3 and self[0] == 3,
            "flow": len(self) == 3 and self.axis in ("x", "y"),
            "vector": len(self) == 1 and len(self.names) == len(self.units) in (0, self[0]),
        }
        if not is_valid.get(self.kind) or min(self.shape) < 1:
            raise ViewError(
                f"{self} is not a view. Use View.rgb(height, width), View.vector(units_by_name) "
                'or View.flow(fields, height, width, axis="x" or "y"), with no size of 0.'
            )
        if len(set(self.names)) < len(self.names):
            twice = next(name for name in self.names if self.names.count(name) > 1)
            raise ViewError(f'A vector view has two columns named "{twice}". Rename one.')

    def __str__(self) -> str:
        return f"{self.kind} {self.shape}"

    def __len__(self) -> int:
        return len(self.shape)

    @overload
    def __getitem__(self, index: int) -> int: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[int, ...]: ...
    def __getitem__(self, index: Any) -> Any:
        return self.shape[index]

    @property
    def is_image(self) -> bool:
        return self.kind != "vector"

    def difference(self, other: "View") -> str | None:
        """The first way in which this view differs from `other`, as the end of a sentence."""
        if (self.kind, self.shape) != (other.kind, other.shape):
            return f"is {self} and not {other}"
        for field in ("names", "units"):
            for ours, theirs in zip(getattr(self, field), getattr(other, field), strict=False):
                if ours != theirs:
                    return f'has "{ours}" in place of "{theirs}" among its {field}'
        return None if self == other else "is declared in another way"
