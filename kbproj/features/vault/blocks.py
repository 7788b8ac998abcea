"""The `<kb-context>` block: the vault's overview once, and then only the lines that change."""

from kbproj.app.blocks import Block, update, wrap
from kbproj.app.session import LiveSession
from kbproj.base.languages import Message
from kbproj.base.paths import short_hash
from kbproj.base.settings import Settings
from kbproj.features.vault.guard import Guard
from kbproj.features.vault.live import vault_index
from kbproj.features.vault.overview import TAG, Overview
from kbproj.projections import context

_WHY = Message("A vault is set, and the model had no map of it.")
_SCAN_PATIENCE = 1.0


def _obstacle(settings: Settings, is_subagent: bool) -> str | None:
    if not settings.vault_root:
        return Message("no vaultRoot is set")
    if not settings.inject_context:
        return Message("{setting} is false", setting="injectContext")
    if is_subagent and not settings.include_subagents:
        return Message("this is a subagent, and includeSubagents is false")
    return None


class _Injection:
    """One for each session. Most steps find that nothing has changed since it last had nothing to send."""

    def __init__(self, session: LiveSession) -> None:
        self.session = session
        self._settled: tuple[Overview, int] | None = None

    def compose(self, sent: context.Block | None) -> str | None:
        self.session.service(Guard).report_writes(have_ended=True)
        index = self.session.app.service(vault_index)
        lines = index.overview(_SCAN_PATIENCE) if index else None
        if not lines:
            return None
        if sent is None or sent.lead != short_hash(lines[0]):  # It is another vault.
            return wrap(TAG, lines)
        if self._settled == (lines, sent.last_seq):
            return None
        listed = {context.label_of(line): line for line in lines if line.startswith("- ")}
        changed = [line for label, line in listed.items() if sent.lines.get(label) != short_hash(line)]
        text = update(TAG, changed, [label for label in sent.lines if label not in listed])
        self._settled = None if text else (lines, sent.last_seq)
        return text


BLOCKS = [
    Block(TAG, Message("Vault index"), _WHY, _obstacle, lambda session, sent: session.service(_Injection).compose(sent))
]
