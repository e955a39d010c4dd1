"""Train Spoken D3ST: `accelerate launch recipes/d3st.py [RECIPE.yaml] [--setting VALUE ...]`."""

from modeling_krtod.training import main

if __name__ == "__main__":
    main("d3st")
