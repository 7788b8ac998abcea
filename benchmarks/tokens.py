"""What the tools and the prompt add to each request of the real DSH: `python -m benchmarks.tokens`."""

import json

from tokenizers import Tokenizer

from benchmarks.common import report, scratch
from tests.support.live import Live
from tests.support.scripted_dsh import ScriptedModel
from tests.support.world import World


def fixed_part(root, prepare):
    """The system prompt and the tools of a first request."""
    with ScriptedModel() as model:
        live = Live(World(root), model)
        prepare(live)
        with live.running():
            live.turn(question="hello")
    request = model.requests[0]
    return json.dumps([request.get("system"), request["tools"]], ensure_ascii=False, separators=(",", ":"))


if __name__ == "__main__":
    tokenizer = Tokenizer.from_pretrained("openai-community/gpt2")
    with scratch() as root:
        setups = [lambda live: None, Live.install, Live.with_vault]
        alone, plain, with_vault = (
            len(tokenizer.encode(fixed_part(root / str(at), prepare))) for at, prepare in enumerate(setups)
        )
    report("tokens a request", plain - alone, at_most=1124)
    report("tokens a request, with a vault", with_vault - alone, at_most=1124)
