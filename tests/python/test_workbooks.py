"""Workbooks and archives that other libraries write give the baskets of the same rows in CSV."""

import struct
import zipfile
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import pytest
import xlwt
from support import GROCERIES, read_baskets, run_command

Sheets = dict[str, pd.DataFrame]


def list_rows(frame: pd.DataFrame) -> list[list[object]]:
    return [list(frame.columns), *frame.to_numpy().tolist()]


def write_xls(path: Path, sheets: Sheets) -> None:
    workbook = xlwt.Workbook()
    for name, frame in sheets.items():
        sheet = workbook.add_sheet(name)
        for row, cells in enumerate(list_rows(frame)):
            for column, cell in enumerate(cells):
                sheet.write(row, column, cell)
    workbook.save(path)


def write_with_pandas(path: Path, sheets: Sheets) -> None:
    with pd.ExcelWriter(path) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False)


def write_xlsb(path: Path, sheets: Sheets) -> None:
    """No library writes this format, so these are the fewest records of [MS-XLSB] that hold cells."""

    def encode_record(kind: int, body: bytes = b"") -> bytes:
        return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(body)]) + body

    def encode_text(text: str) -> bytes:
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    workbook = relationships = b""
    with zipfile.ZipFile(path, "w") as archive:
        for number, (name, frame) in enumerate(sheets.items()):
            workbook += encode_record(
                156, struct.pack("<II", 0, number) + encode_text(f"r{number}") + encode_text(name)
            )
            relationships += f'<Relationship Id="r{number}" Target="worksheets/sheet{number}.bin"/>'.encode()
            records = [encode_record(148, struct.pack("<4I", 0, len(frame), 0, frame.shape[1] - 1)), encode_record(145)]
            for row, cells in enumerate(list_rows(frame)):
                records.append(encode_record(0, struct.pack("<I13x", row)))
                records += [
                    encode_record(6, struct.pack("<I4x", column) + encode_text(str(cell)))
                    for column, cell in enumerate(cells)
                ]
            archive.writestr(f"xl/worksheets/sheet{number}.bin", b"".join([*records, encode_record(146)]))
        archive.writestr("xl/workbook.bin", workbook + encode_record(144) + encode_record(132))
        archive.writestr("xl/_rels/workbook.bin.rels", b"<Relationships>" + relationships + b"</Relationships>")


def write_zip(path: Path, sheets: Sheets) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/._sales.csv", b"\0\5\26\7")
        for name, frame in sheets.items():
            archive.writestr(f"export/{name}.csv", frame.to_csv(index=False))


WRITERS = {"xls": write_xls, "xlsb": write_xlsb, "xlsx": write_with_pandas, "ods": write_with_pandas, "zip": write_zip}


@pytest.mark.parametrize(("extension", "write"), WRITERS.items())
def test_the_sheet_with_the_sales_is_found(
    tmp_path: Path, extension: str, write: Callable[[Path, Sheets], None]
) -> None:
    rows = pd.read_csv(GROCERIES, nrows=400)
    sales = pd.DataFrame({"Order": rows.groupby(["customer", "visit"]).ngroup() + 1000, "Item": rows["product"]})
    write(tmp_path / f"a.{extension}", {"products": rows[["product", "aisle"]].drop_duplicates(), "sales": sales})
    run_command(tmp_path, "dmdb", f"a.{extension}")
    assert read_baskets(tmp_path / "a.dmdb") == sorted(sales.groupby("Order")["Item"].apply(sorted))

    content = (tmp_path / f"a.{extension}").read_bytes()
    (tmp_path / f"cut.{extension}").write_bytes(content[: len(content) // 2])
    assert f"cut.{extension}" in run_command(tmp_path, "dmdb", f"cut.{extension}", exit_code=1).stderr
