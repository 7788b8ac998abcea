"""An event-sourced session projector for DeepSeek Harness."""

__version__ = "0.1.1"
