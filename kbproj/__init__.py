"""An event-sourced session projector for DeepSeek Harness."""

__version__ = "0.2.0"
