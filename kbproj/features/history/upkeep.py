"""The history's part in erasing, and in a file search that finds nothing."""

from kbproj.app.project import Project
from kbproj.app.upkeep import Upkeep


class HistoryUpkeep(Upkeep):
    def erase_copies(self) -> None:
        from kbproj.features.history.turn_index import erase_all

        erase_all(self.app.store.root)

    def also_found(self, project: Project, query: str) -> list[str]:
        from kbproj.features.history.recall import History, Question

        found = History(self.app, project).recall(Question(query, limit=1))
        return ["past turns mention this; kb_recall finds them"] if found.verdict == "found" else []


UPKEEP = HistoryUpkeep
