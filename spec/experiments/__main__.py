"""Redraw every figure in spec/figures, and rewrite every marked table in the pages."""

from spec.experiments import claims, diagrams, mean_field, reconstructions, weaknesses, worked
from spec.experiments.pages import SPEC, fill


def main() -> None:
    folder = SPEC / "figures"
    for module in (diagrams, reconstructions, mean_field):
        print(f"drawing {module.__name__}", flush=True)
        module.draw(folder)
    fill("worked-example.md", worked.blocks())
    for experiment in (*claims.EXPERIMENTS, *weaknesses.EXPERIMENTS):
        print(f"measuring {experiment.__name__}", flush=True)
        fill("claims.md", {experiment.__name__: experiment()})


if __name__ == "__main__":
    main()
