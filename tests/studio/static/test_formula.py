import zlib

from playwright.sync_api import expect

from support.studio import click_button, upload_file


def open_mode(page, mode):
    page.goto("#formula")
    page.get_by_role("radio", name=mode).check()


def get_values(page):
    return page.locator(".answers td:nth-child(2)")


def test_opens_on_example_and_answers_from_formula(page):
    page.goto("#formula")
    expect(page.locator(".result-card.found")).to_contain_text("not proved")
    expect(get_values(page)).to_have_text(["3983159819"])

    page.fill("[name=queries]", "key\n0xabb8e5a8\n0x05cc99f5\n")
    expect(get_values(page)).to_have_text([str(0xCCD3CF95), str(0x6BC91B06)])


def test_base_is_requested_by_its_control_and_applies_to_queries(page):
    page.goto("#formula")
    page.fill("[name=source]", "\n".join(f"{value:x}\t{3 * value + 7:x}" for value in range(10, 250, 7)))
    click_button(page, "Find the formula")
    expect(page.locator("form .error")).to_contain_text("set Base to 16")

    page.select_option("[name=base]", "16")
    page.fill("[name=queries]", "20")
    expect(get_values(page)).to_have_text([str(3 * 0x20 + 7)])


def test_undetermined_formula_and_its_answers_are_marked(page):
    page.goto("#formula")
    upload_file(page, "short.csv", b"1,2\n2,4\n")
    expect(page.locator(".result-card.undecided")).to_contain_text("Not determined")
    expect(get_values(page)).to_contain_text(["Uncertain"])
    expect(page.locator(".listing summary").first).to_contain_text("unconfirmed")


def test_table_of_text_messages_answers_with_checksum(page):
    words = ["red", "green", "blue sky", "yellow", "magenta", "white", "violet", "orange juice", "grey", "pink"]
    page.goto("#formula")
    upload_file(page, "words.csv", "".join(f"{word},{zlib.crc32(word.encode())}\n" for word in words).encode())
    expect(page.locator(".result-card.found")).to_contain_text("CRC-32")
    page.fill("[name=queries]", "hello world")
    expect(get_values(page)).to_have_text([str(zlib.crc32(b"hello world"))])


def test_expression_is_proved_and_evaluated(page):
    open_mode(page, "Expression")
    page.fill("[name=source]", "```c\nt = (p ^ q);\nreturn t + 2*(p & q);\n```")
    click_button(page, "Simplify")
    expect(page.locator(".found .result")).to_have_text("p + q")
    expect(page.locator(".found .status")).to_contain_text("Proved equal for all 64-bit inputs")
    page.fill("[name=queries]", "40, 2")
    expect(get_values(page)).to_have_text(["42"])


def test_list_of_expressions_marks_those_that_were_not_shortened(page):
    open_mode(page, "Expression")
    upload_file(page, "list.txt", b"# obfuscated\n(x | y) - (x & y),x^y\nx * y\n")
    expect(page.locator(".undecided .status")).to_contain_text("1 of 2 expressions")
    expect(page.locator(".expression-list li")).to_have_text(["x ^ y", "x * y ? No shorter form was proved."])


def test_sequence_is_continued(page):
    open_mode(page, "Sequence")
    page.fill("[name=source]", "values = [41, 18467, 6334, 26500, 19169, 15724]")
    page.fill("[name=count]", "2")
    click_button(page, "Predict")
    expect(get_values(page)).to_have_text(["11478", "29358"])
    expect(page.locator(".result-card.found")).to_contain_text("Microsoft C rand")
