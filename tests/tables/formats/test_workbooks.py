"""Workbooks as Excel and other programs save them."""

import zipfile

import openpyxl
import pytest

import topk

MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
STRINGS = ["label", "top1", "top2", "cat", "dog", "fox"]


def save(path, rows, calculation="", after=""):
    """A workbook with shared strings. A cell is one of `STRINGS`, or its XML from the attributes on."""

    def cell(place, content):
        return f'<c r="{place}"' + (f' t="s"><v>{STRINGS.index(content)}</v></c>' if content in STRINGS else content)

    def row(number, contents):
        cells = "".join(cell(f"{letter}{number}", content) for letter, content in zip("ABCD", contents, strict=False))
        return f'<row r="{number}" spans="1:4">{cells}</row>'

    def relations(**targets):
        links = (f'<Relationship Id="{id_}" Type="{RELATIONS}/{id_}" Target="{to}"/>' for id_, to in targets.items())
        opening = '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
        return f"{opening}{''.join(links)}</Relationships>"

    # Excel keeps a cell with mixed formatting as several runs.
    strings = [f"<si><r><t>{text[:1]}</t></r><r><rPr><b/></rPr><t>{text[1:]}</t></r></si>" for text in STRINGS]
    data = "".join(row(number, contents) for number, contents in enumerate(rows, 1))
    sheets = '<sheets><sheet name="Run" sheetId="1" r:id="worksheet"/></sheets>'
    members = {
        "_rels/.rels": relations(officeDocument="xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": relations(worksheet="worksheets/sheet1.xml", sharedStrings="sharedStrings.xml"),
        "xl/workbook.xml": f'<workbook {MAIN} xmlns:r="{RELATIONS}">{sheets}<calcPr {calculation}/></workbook>',
        "xl/sharedStrings.xml": f"<sst {MAIN}>{''.join(strings)}</sst>",
        "xl/worksheets/sheet1.xml": f"<worksheet {MAIN}><sheetData>{data}</sheetData>{after}</worksheet>",
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, f'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\r\n{text}')
    return path


def test_formulas_count_by_their_stored_results(tmp_path):
    rows = [
        ["label", "cat", "dog"],
        ["cat", "><v>0.75</v></c>", '><f t="shared" ref="C2:C4" si="0">1-B2</f><v>0.25</v></c>'],
        [' t="str"><f>LOWER("DOG")</f><v>dog</v></c>', "><v>1</v></c>", '><f t="shared" si="0"/><v>0</v></c>'],
        ["dog", ' s="0"><v>7.0000000000000007E-2</v></c>', '><f t="shared" si="0"/><v>0.93</v></c>'],
    ]
    result = topk.evaluate_file(save(tmp_path / "p.xlsx", rows))
    assert (result.n, result.hits) == (3, {1: 2, 2: 3})


def test_a_merged_label_stands_in_each_of_its_rows(tmp_path):
    rows = [["label", "top1", "top2"], ["cat", "cat", "dog"], ["/>", "dog", "cat"], ["/>", "fox", "dog"]]
    merged = '<mergeCells count="1"><mergeCell ref="A2:A4"/></mergeCells>'
    result = topk.evaluate_file(save(tmp_path / "p.xlsx", [*rows, ["dog", "dog", "cat"]], after=merged), k=2)
    assert (result.n, result.hits) == (4, {1: 2, 2: 3})


def test_merged_labels_in_a_table_that_starts_further_in(tmp_path):
    book = openpyxl.Workbook()
    for row in [[], [], [None, "label", "top1"], [None, "cat", "cat"], [None, None, "dog"], [None, "dog", "dog"]]:
        book.active.append(row)
    book.active.merge_cells("B4:B5")
    book.save(tmp_path / "p.xlsx")
    result = topk.evaluate_file(tmp_path / "p.xlsx", k=1)
    assert (result.n, result.hits) == (3, {1: 2})


def test_the_zeros_that_xlsxwriter_stores_are_no_results(tmp_path):
    rows = [
        ["label", "cat", "dog"],
        *[[label, "><v>0.25</v></c>", "><f>1-B2</f><v>0</v></c>"] for label in STRINGS[3:5]],
    ]
    with pytest.raises(topk.InputError, match=r"C2"):
        topk.evaluate_file(save(tmp_path / "p.xlsx", rows, 'fullCalcOnLoad="1"'))


def book_of(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


UNCOMPUTED = {
    "C2": [["label", "cat", "dog"], ["cat", 0.75, "=1-B2"], ["dog", 0.25, "=1-B3"]],
    "A2": [["label", "top1", "top2"], ["=B2", "cat", "dog"], ["=C3", "cat", "dog"]],
    "B3": [["label", "top1", "top2"], ["cat", "cat", "dog"], ["dog", "=A3", "cat"]],
    "A3": [["label", "top1", "top2"], ["cat", "cat", "dog"], ["=B3", "dog", "cat"]],
    "C3": [["label", "top1", "top2"], ["cat", "cat"], ["dog", "cat", "=A3"]],
}


@pytest.mark.parametrize("cell", UNCOMPUTED)
def test_formulas_that_openpyxl_left_without_a_result_are_refused(tmp_path, cell):
    book_of(tmp_path / "p.xlsx", Run=UNCOMPUTED[cell])
    with pytest.raises(topk.InputError, match=rf"(?s)(?=.*formula).*{cell}"):
        topk.evaluate_file(tmp_path / "p.xlsx")


def test_such_formulas_do_no_harm_in_a_column_that_is_not_needed(tmp_path):
    rows = [["label", "top1", "correct"], ["cat", "cat", "=A2=B2"], ["dog", "cat", "=A3=B3"]]
    assert topk.evaluate_file(book_of(tmp_path / "p.xlsx", Run=rows), k=1).hits == {1: 1}


def test_a_formula_among_the_true_labels_is_not_offered_to_be_left_out(tmp_path):
    with pytest.raises(topk.InputError, match="formula in A3") as refusal:
        topk.evaluate_file(book_of(tmp_path / "p.xlsx", Run=UNCOMPUTED["A3"]))
    assert not refusal.value.choices


@pytest.mark.parametrize("copies", [2, 300])
def test_a_footer_under_any_caption(tmp_path, copies):
    rows = [["label", "top1", "top2"], *[[0, 0, 1], [1, 0, 1]] * copies, [], ["正解率", 0.5, 1]]
    path = book_of(tmp_path / "p.xlsx", Run=rows)
    with pytest.raises(topk.InputError, match=f"row {len(rows)}: .*summary"):
        topk.evaluate_file(path)
    result = topk.evaluate_file(path, k=2, summaries="skip")
    assert (result.n, result.hits) == (2 * copies, {1: copies, 2: 2 * copies})


def test_true_labels_on_another_sheet_are_offered(tmp_path):
    guesses = [["id", "top1", "top2"], ["a", "cat", "dog"], ["b", "cat", "dog"], ["c", "cat", "dog"]]
    labels = [["id", "label"], ["c", "fox"], ["a", "cat"], ["b", "dog"]]
    path = book_of(tmp_path / "p.xlsx", Run=guesses, Labels=labels)
    with pytest.raises(topk.InputError, match="no sheet has both") as question:
        topk.evaluate_file(path)
    (choice,) = question.value.choices
    assert choice.options == {"truth_sheet": "Labels"}
    result = topk.evaluate_file(path, k=2, **choice.options)
    assert (result.n, result.hits) == (3, {1: 1, 2: 2})
