"""Small helpers that every layer may import. They import no other layer."""
