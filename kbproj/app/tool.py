"""A tool for the model, declared in one place. It knows no host."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Annotated, Any, Generic, TypeVar

from pydantic import ConfigDict, Field

from kbproj.app.app import App
from kbproj.app.features import declared
from kbproj.app.project import Project
from kbproj.app.secrets import known_secrets
from kbproj.app.session import LiveSession
from kbproj.base.errors import KbError
from kbproj.base.masking import MASK, hide_all, mask, mask_all
from kbproj.base.model import Model
from kbproj.base.templates import template


class Arguments(Model):
    """A tool's parameters. Each field's description is sent with every request, so keep it short."""

    model_config = ConfigDict(extra="forbid")


A = TypeVar("A", bound=Arguments)


Also = Annotated[list[str] | None, Field(description="Other wordings or translations, searched too")]
"""The parameter `also` of each tool that searches."""


class Health(Model):
    """How a host sees its link to kbproj."""

    lag: int = 0
    restarts: int = 0
    registered: list[str] = []
    hidden: list[str] = []


@dataclass
class Caller:
    """Who is calling a tool."""

    session: LiveSession
    call: str = ""
    health: Health = field(default_factory=Health)

    @property
    def app(self) -> App:
        """The store, the projections and the settings."""
        return self.session.app

    @property
    def project(self) -> Project:
        """What the session's memory, tasks and history belong to."""
        return self.session.working_project()


@dataclass(frozen=True)
class Tool(Generic[A]):
    """`handler` gives a typed result, and `replies` has a Jinja template for each type, in which it is `result`.

    A result's `problems` and `notes` are added to the reply, and the whole is masked.
    """

    name: str
    description: str
    arguments: type[A]
    handler: Callable[[Caller, A], object]
    replies: Mapping[type, str]
    writes: bool = False
    """It changes tasks or memory, and so waits its turn behind the project's other writes."""
    searches: bool = False
    """It loads indexes or dictionaries, so a host that runs for long may have another process run it."""
    needs_vault: bool = False
    stands_in_for_blocks: bool = False
    """It gives what is sent unasked wherever a host can add to the conversation. Such a host leaves it out."""

    def result(self, caller: Caller, given: Mapping[str, Any]) -> Any:
        """Run the tool. A secret that the session has shown is not stored, with or without a label."""
        known = list(self.arguments.model_fields)
        for name in given:
            if name not in known:
                guess = "".join(f"; did you mean {close}?" for close in get_close_matches(name, known, 1))
                raise KbError(f"nothing was done: {self.name} has no argument {name!r}{guess}")
        if self.writes:
            given = hide_all(given, known_secrets(caller.app, caller.session.journal))
        return self.handler(caller, self.arguments.model_validate(given))

    def reply(self, caller: Caller, given: Mapping[str, Any]) -> str:
        """Run the tool, and give what the model is told."""
        result = self.result(caller, given)
        secrets = known_secrets(caller.app, caller.session.journal)
        lines = [template(self.replies[type(result)]).render(result=result).strip()]
        lines += [f"Note: {note}" for note in (*getattr(result, "problems", ()), *getattr(result, "notes", ()))]
        if given.get("action") == "write" and mask_all(given, known=secrets) != given:
            lines.append(f"Note: a credential in this write was masked, and will only ever be shown as {MASK}.")
        return mask("\n".join(lines), known=secrets)

    def parameters(self) -> dict[str, Any]:
        """The arguments, in the small part of JSON Schema that every provider takes."""
        schema = self.arguments.model_json_schema()
        properties = {name: _plain(found) for name, found in schema["properties"].items()}
        return {"type": "object", "properties": properties, "required": schema.get("required", [])}


def _plain(schema: dict[str, Any]) -> dict[str, Any]:
    unless_null: dict[str, Any] = next((option for option in schema.get("anyOf", ()) if option["type"] != "null"), {})
    merged = unless_null | schema
    plain: dict[str, Any] = {key: merged[key] for key in ("type", "enum", "description") if key in merged}
    if "items" in merged:
        plain["items"] = _plain(merged["items"])
    return plain


def all_tools() -> dict[str, Tool[Any]]:
    """The tools of every feature, by name."""
    return {tool.name: tool for tools in declared("tools", "TOOLS") for tool in tools}
