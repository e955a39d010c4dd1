"""The papers' tables of scores, on public data. `docs/results.md` has what came out."""
