"""Train JSA-KRTOD: `accelerate launch recipes/jsa.py [RECIPE.yaml] [--setting VALUE ...]`."""

from modeling_krtod.training import main

if __name__ == "__main__":
    main("jsa")
