import binascii

from playwright.sync_api import expect

from support.studio import click_button, upload_file


def append_crc(message):
    return message + binascii.crc_hqx(message, 0xFFFF).to_bytes(2)


def paste_text(page, text):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.evaluate("(text) => navigator.clipboard.writeText(text)", text)
    page.locator("[name=source]").press("Control+v")


def test_opens_on_example_and_checksum_follows_edited_frame(page):
    page.goto("#checksum")
    expect(page.locator(".found .result")).to_have_text("CRC-16/MODBUS")

    page.fill("[name=edited]", "01 03 00 00 00 0A ?? ??")
    expect(page.locator(".fixed-frames .covered")).to_have_text("01 03 00 00 00 0a")
    expect(page.locator(".fixed-frames .checksum")).to_have_text("c5 cd")

    page.fill("[name=edited]", "01 03 zz")
    expect(page.locator(".result-card .error")).to_contain_text("Edited text")
    expect(page.locator(".fixed-frames .checksum")).to_have_count(0)


def test_paste_replaces_example_and_copied_code_repairs_frames(page, rng):
    frames = [b"\xaa" + append_crc(rng.bytes(6)) for _ in range(20)]
    frames[3] = frames[3][:-1] + bytes([frames[3][-1] ^ 1])
    lines = [f"12:00:{index:02}  TX: {frame.hex(' ')}" for index, frame in enumerate(frames)]
    page.goto("#checksum")
    paste_text(page, "\n".join(["# serial log", *lines]))

    expect(page.locator(".captured li")).to_have_count(20)
    first_frame = page.locator(".captured li").first
    expect(first_frame.locator(".covered")).to_have_text(frames[0][1:7].hex(" "))
    expect(first_frame.locator(".checksum")).to_have_text(frames[0][7:].hex(" "))
    expect(page.locator(".captured li:has(.doubt)")).to_have_attribute("value", "5")

    click_button(page, "Copy Python")
    namespace = {}
    exec(page.evaluate("navigator.clipboard.readText()"), namespace)
    assert namespace["fix_frame"](b"\xaa123456\0\0") == b"\xaa" + append_crc(b"123456")

    page.get_by_role("link", name="Results").click()
    page.go_back()
    expect(page.locator(".captured li")).to_have_count(20)


def test_edited_message_gets_one_checksum_if_checksums_have_a_column(page, rng):
    messages = [rng.bytes(6) for _ in range(12)]
    rows = [f"{message.hex()},0x{append_crc(message)[-2:].hex()}\n" for message in messages]
    page.goto("#checksum")
    upload_file(page, "table.csv", "".join(["message,checksum\n", *rows]).encode())
    expect(page.locator(".fixed-frames li")).to_have_text(append_crc(messages[0]).hex(" "))


def test_random_frames_have_no_checksum_code_or_editor(page, rng):
    page.goto("#checksum")
    upload_file(page, "noise.txt", "\n".join(rng.bytes(5).hex() for _ in range(30)).encode())
    expect(page.locator(".result-card.none")).to_contain_text("No checksum was found")
    expect(page.locator(".frames .checksum, .listing, [name=edited]")).to_have_count(0)

    page.locator("[name=source]").press("0")
    expect(page.locator(".result-card")).to_have_count(0)
