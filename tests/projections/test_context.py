from kbproj.events.session import BlockInjected, CommandRun, Compacted
from kbproj.projections.context import block_hash, context

VAULT = BlockInjected(3, 0, "<kb-context>\na\n</kb-context>")
MEMORY = BlockInjected(7, 0, '<kb-memory rev="1.2">\nb\n</kb-memory>')


def test_each_kind_of_block_has_the_hash_of_its_latest():
    newer = BlockInjected(9, 0, "<kb-context>\nc\n</kb-context>")
    blocks = context.fold(VAULT, MEMORY, newer).blocks
    assert blocks["kb-context"].hash == block_hash(newer.text) != block_hash(VAULT.text)
    assert blocks["kb-memory"].hash == block_hash(MEMORY.text)


def test_compaction_clears_the_blocks_that_it_replaced():
    assert list(context.fold(VAULT, MEMORY, Compacted(9, 0, 1, 5)).blocks) == ["kb-memory"]


def test_kb_refresh_clears_all():
    assert context.fold(VAULT, MEMORY, CommandRun(9, 0, "kb", "refresh")).blocks == {}
