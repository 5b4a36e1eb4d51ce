"""A sheet's cells as numbers, with a point or a comma before the decimals."""

from collections.abc import Iterator
from itertools import islice
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.cohort.sheets import NO_VALUE, Row, Sheet, folded
from dementia_lightning.errors import UserError

_ROWS_AT_ONCE = 2000


def number_blocks(
    sheet: Sheet, columns: list[int]
) -> Iterator[tuple[list[int], NDArray[np.float64]]]:
    """Blocks of row numbers, each with the values in `columns`."""
    pick = itemgetter(*columns) if columns[1:] else itemgetter(slice(columns[0], columns[0] + 1))
    marks: dict[str, int] = {}
    while block := list(islice(sheet.rows, _ROWS_AT_ONCE)):
        cells = [cell or "nan" for _, row in block for cell in pick(row)]
        text = "".join(cells)
        for mark in (mark for mark in ".," if mark in text and mark not in marks):
            marks[mark] = next(number for number, row in block if mark in "".join(pick(row)))
        try:
            plain = [cell.replace(",", ".") for cell in cells] if "," in text else cells
            values = np.array(plain, np.float64)
        except ValueError:
            values = np.array([_number(sheet, row, at) for row in block for at in columns])
        if len(marks) > 1:
            raise UserError(
                f"row {marks['.']} has a number with a point and row {marks[',']} one with a "
                "comma, so either may mark thousands. Save the numbers with no thousands mark."
            )
        yield [number for number, _ in block], values.reshape(len(block), -1)


def _number(sheet: Sheet, row: Row, column: int) -> float:
    cell = row[1][column]
    text = folded(cell).replace(",", ".").replace("\N{MINUS SIGN}", "-")
    try:
        return np.nan if text in NO_VALUE or text == "none" else float(text)
    except ValueError:
        raise UserError(
            f'row {row[0]}: {sheet.header[column]} cannot be "{cell[:40]}". '
            "Give a number with no thousands mark, or leave the cell empty."
        ) from None
