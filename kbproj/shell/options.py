"""A program's arguments, split in the usual Unix way."""

from dataclasses import dataclass, field


@dataclass
class Options:
    given: dict[str, list[str]] = field(default_factory=dict)
    operands: list[str] = field(default_factory=list)

    def has(self, names: str) -> bool:
        return any(name in self.given for name in names.split())

    def values(self, names: str) -> list[str]:
        return [value for name in names.split() for value in self.given.get(name, ())]

    def value(self, names: str, default: str = "") -> str:
        return (self.values(names) or [default])[-1]


def parse(arguments: list[str], valued: str = "", *, attached: str = "", until_operand: bool = False) -> Options:
    """`valued` options take a value; `attached` ones only if it is in the same word, like sed's `-i.bak`."""
    options, takes, words = Options(), valued.split(), iter(arguments)
    for word in words:
        if word == "--":
            options.given["--"] = list(words)
            options.operands += options.given["--"]
        elif not word.startswith("-") or word == "-":
            options.operands += [word, *words] if until_operand else [word]
        elif word.startswith("--") or word in takes:
            name, equals, value = word.partition("=")
            options.given.setdefault(name, []).append(next(words, "") if name in takes and not equals else value)
        else:
            for at, letter in enumerate(word[1:], 2):
                name = f"-{letter}"
                values = options.given.setdefault(name, [])
                if name in takes or name in attached.split():
                    values.append(word[at:] or (next(words, "") if name in takes else ""))
                    break
    return options
