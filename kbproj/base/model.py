"""The base of every pydantic model."""

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    """Builds its validator on first use, so that a command pays only for the models it touches."""

    model_config = ConfigDict(defer_build=True)
