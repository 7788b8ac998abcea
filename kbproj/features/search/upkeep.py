"""The search's part in erasing."""

from kbproj.app.upkeep import Upkeep


class SearchUpkeep(Upkeep):
    def erase_copies(self) -> None:
        from kbproj.features.search.root_index import erase_all

        erase_all(self.app.store.root)


UPKEEP = SearchUpkeep
