"""How things stand: the vault, the store's faults, and one session."""

from dataclasses import dataclass

from kbproj.app.app import App
from kbproj.app.tool import Caller, Health
from kbproj.base import clock
from kbproj.base.languages import Message
from kbproj.features.vault.check import CheckResult
from kbproj.features.vault.contract import contract_path, missing_contract
from kbproj.features.vault.guard import Guard
from kbproj.features.vault.live import vault_index
from kbproj.features.vault.overview import Overview, describe
from kbproj.features.vault.scan import GitInfo

NO_VAULT = Message("No vault is set (vaultRoot). `kbproj install --vault DIR` sets one.")

_MOST_FAULTS = 10
_MOST_DETAILS = 50


@dataclass
class VaultStatus:
    root: str
    notes: int
    git: GitInfo | None
    lines: Overview
    index: str
    """The lines as the model is told them."""
    warning: str | None


@dataclass
class ShownFault:
    subject: str
    message: str
    time: str


@dataclass
class Status:
    store: str
    vault: VaultStatus | None
    faults: list[ShownFault]


@dataclass
class ContractStatus:
    code: str
    open: bool
    reason: str
    path: str
    drafts: str


@dataclass
class SessionStatus:
    contract: ContractStatus
    events: int
    health: Health
    faults: list[ShownFault]


def faults(app: App) -> list[ShownFault]:
    """What is recorded, newest first."""
    return [
        ShownFault(fault.subject, fault.message, clock.minute(fault.time, app.zone)) for fault in app.store.faults.all()
    ]


def status(app: App) -> Status:
    """The store and the vault. It waits for any scan that is due."""
    index, vault = app.service(vault_index), None
    if index and index.overview(None):
        lines = describe(index.settings, index.root, index.git)
        vault = VaultStatus(
            index.settings.vault_root,
            index.root.count,
            index.git,
            lines,
            "\n".join(lines),
            missing_contract(app.settings),
        )
    return Status(str(app.store.root), vault, faults(app))


def session_status(caller: Caller) -> SessionStatus:
    """The guard and the tap of a live session."""
    app, held = caller.app, caller.session.service(Guard).standing()
    path = contract_path(app.settings) if app.settings.vault_root else ""
    contract = ContractStatus(held.code, held.is_open, held.reason, path, app.settings.draft_dir)
    return SessionStatus(contract, caller.session.seq + 1, caller.health, faults(app))


def contract_lines(found: ContractStatus) -> list[str]:
    """The guard's state in words, for `/kb` and the model."""
    if not found.path:
        return [NO_VAULT]
    if found.open:
        verdict = Message("Writes to the vault are allowed: {reason}.", reason=found.reason)
    else:
        verdict = Message("Writes to the vault are denied: {reason}.", reason=found.reason)
    return [Message("Contract: {path}", path=found.path), verdict]


def status_lines(found: Status, session: SessionStatus) -> list[str]:
    """Everything in words, for `/kb` and the model."""
    health = session.health
    state = Message("has recorded faults") if found.faults else Message("is healthy")
    counts = {"events": session.events, "lag": health.lag, "restarts": health.restarts}
    lines: list[str] = [
        Message(
            "kbproj {state}. Events logged: {events}; lag: {lag}; sidecar restarts: {restarts}.", state=state, **counts
        ),
        Message("Registered: {names}", names=", ".join(health.registered)),
    ]
    if health.hidden:
        lines.append(Message("Hidden MCP tools: {names}", names=", ".join(health.hidden)))
    lines += contract_lines(session.contract)
    if found.vault:
        lines += [*filter(None, [found.vault.warning]), *found.vault.lines]
    lines += [
        Message("- Fault ({time}): {message}", time=f.time, message=f.message) for f in found.faults[:_MOST_FAULTS]
    ]
    if found.faults:
        lines.append(Message("`kbproj status` lists every fault, and `kbproj status --clear` dismisses them."))
    return lines


def check_lines(result: CheckResult) -> list[str]:
    """A check's result in words, for `/kb` and the model."""
    if result.message:
        return [Message("The check has no result ({verdict}).", verdict=result.verdict), result.message]
    verdict = Message("The check passed.") if result.verdict == "passed" else Message("The check failed.")
    lines: list[str] = [verdict]
    if result.scanned is not None:
        lines.append(Message("Files scanned: {count}", count=result.scanned))
    headings = {
        "failures": Message("Failures: {count}", count=result.counts["failures"]),
        "warnings": Message("Warnings: {count}", count=result.counts["warnings"]),
        "hints": Message("Hints: {count}", count=result.counts["hints"]),
        "skipped": Message("Skipped: {count}", count=result.counts["skipped"]),
    }
    for kind, heading in headings.items():
        details = result.details.get(kind, [])
        lines += [heading, *(f"  {detail[:300]}" for detail in details[:_MOST_DETAILS])]
        if len(details) > _MOST_DETAILS:
            lines.append(Message("  `kbproj check` lists the rest."))
    return lines
