"""Serve the real DSH web UI against a scripted model, for browser tests.

    with ScriptedModel() as model, web_ui(home, workspace, model) as url:
        page = open_page(browser, url)   # a Playwright browser
        send(page, "/kb status")

Create the profile (`dsh --profile web --dump-default-config`) and install plugins first.
"""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tests.support.scripted_dsh import OFFLINE_ENV, OFFLINE_PATCH, ScriptedModel, dsh_program

# The 0.2.1rc2 wheel cannot resolve two imports of its web profile. One row is switched
# off; the other needs a single error class, supplied just before the row loads.
WEB_PATCH = """\
- {id: office-to-pdf, disabled: true}
- {id: session-title-llm, disabled: true}
- id: workspace-controller
  disabled: !!js |
    (globalThis.pickerHook ??= process.getBuiltinModule('node:module').registerHooks({
      resolve: (name, context, next) =>
        name === '@deepseek-ai/dsh-host-directory-picker' && context.parentURL.includes('workspace-controller')
          ? { url: 'data:text/javascript,export class DirectoryPickerError extends Error {}', shortCircuit: true }
          : next(name, context),
    }), false)
- insert:
    - {id: open-workspace, name: ./open-workspace.mjs}
"""
OPEN_WORKSPACE = """\
export const inject = ['workspaceRegistry']
export async function apply(ctx) { await ctx.workspaceRegistry.create(process.cwd()) }
"""


@contextmanager
def web_ui(home: Path, workspace: Path, model: ScriptedModel) -> Iterator[str]:
    """Yield the UI's signed-in loopback URL, with `workspace` already open."""
    patch = home / "web.patch.yml"
    patch.write_text(OFFLINE_PATCH + WEB_PATCH, encoding="utf-8")
    (home / "open-workspace.mjs").write_text(OPEN_WORKSPACE, encoding="utf-8")
    env = {"DSH_HOME": str(home), "DEEPSEEK_BASE_URL": model.url, "DEEPSEEK_API_KEY": "scripted", **OFFLINE_ENV}
    command = [str(dsh_program()), "--profile", "web", "--patch", str(patch), "--no-open", "--port", "0"]
    with subprocess.Popen(command, cwd=workspace, env=os.environ | env, stdout=subprocess.PIPE, text=True) as dsh:
        try:
            assert dsh.stdout is not None
            yield next(url[0] for line in dsh.stdout if (url := re.search(r"http://127\S+", line)))
        finally:
            dsh.terminate()


def open_page(browser: Any, url: str, is_first_run: bool = True, **options: Any) -> Any:
    page = browser.new_context(**options).new_page()
    # Without an outside network Chromium reports offline, and the UI then never connects.
    page.context.add_init_script("Object.defineProperty(navigator, 'onLine', {get: () => true})")
    page.goto(url)
    if is_first_run:
        page.get_by_role("button", name=re.compile("^(Continue|继续)$")).click()  # a notice
    return page


def another_page(page: Any) -> Any:
    """A second browser tab on the same session."""
    other = page.context.new_page()
    other.goto(page.url)
    return other


def send(page: Any, text: str) -> None:
    page.locator("[contenteditable=true]").first.click()
    page.keyboard.type(text)
    page.wait_for_timeout(500)  # let the slash-command menu settle
    page.keyboard.press("Enter")
