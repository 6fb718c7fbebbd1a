import pytest
from playwright.sync_api import expect

from support.studio import assert_circle_means_match_python

# Emulates a device whose framebuffers are incomplete with more attachments than the limit.
LIMIT_ATTACHMENTS_SCRIPT = """
    WebGL2RenderingContext.prototype.checkFramebufferStatus = function () {
        const isAttached = (index) => this.getFramebufferAttachmentParameter(
            this.FRAMEBUFFER, this.COLOR_ATTACHMENT0 + index, this.FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE
        );
        return [0, 1, 2, 3].filter(isAttached).length > %d ? this.FRAMEBUFFER_UNSUPPORTED : this.FRAMEBUFFER_COMPLETE;
    };
"""
CAPTURE_CONTEXT_SCRIPT = """
    const { createProgram } = WebGL2RenderingContext.prototype;
    WebGL2RenderingContext.prototype.createProgram = function () {
        globalThis.latestContext = this;
        return createProgram.call(this);
    };
"""


@pytest.mark.parametrize("max_attachment_count", [2, 1])
def test_device_with_fewer_render_targets_matches_python(page, digits_directory, max_attachment_count):
    page.add_init_script(LIMIT_ATTACHMENTS_SCRIPT % max_attachment_count)
    page.goto("")
    assert_circle_means_match_python(page, "ring-mnist", [digits_directory / "0/0.png"])


def test_incomplete_framebuffer_shows_a_message(page):
    page.add_init_script(LIMIT_ATTACHMENTS_SCRIPT % 0)
    page.goto("#ring")
    expect(page.get_by_role("alert")).to_contain_text("This device cannot render to a float texture")


def test_context_loss_shows_a_message_and_the_next_page_works(page, violations):
    page.add_init_script(CAPTURE_CONTEXT_SCRIPT)
    page.goto("#grow")
    page.wait_for_selector(".grow")

    page.evaluate("latestContext.getExtension('WEBGL_lose_context').loseContext()")

    expect(page.get_by_role("alert")).to_contain_text("reset the graphics context")
    expect(page.get_by_role("button", name="Run", exact=True)).to_be_visible()
    page.get_by_role("link", name="Ring", exact=True).click()
    expect(page.locator(".result b")).to_have_text("3")
    expect(page.get_by_role("alert")).to_have_count(0)
    assert "graphics context" in str(violations.pop())
