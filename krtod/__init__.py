"""The `krtod` command. It lives outside `modeling_krtod` so that `--help` does not wait for torch."""
