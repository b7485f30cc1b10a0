"""The presets on the tasks that chose their members. The choice used split 1; this is another."""

from tests.benchmarks.presets import compare
from tests.benchmarks.tasks import more_tasks


def main():
    compare(more_tasks(), seed=2)


if __name__ == "__main__":
    main()
