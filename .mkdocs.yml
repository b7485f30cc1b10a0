# mkdocs serve -f .mkdocs.yml
site_name: combinator
site_dir: build/site
use_directory_urls: false
theme: readthedocs
hooks:
  - docs/site_hooks.py

# The site mirrors the repository, so these paths start at its top.
nav:
  - Home: README.md
  - Start:
      - docs/tutorial.md
      - docs/choose-an-ensemble.md
      - examples/README.md
  - Fit:
      - docs/prepare-a-table.md
      - docs/hold-rows-out.md
      - docs/run-long-fits.md
      - docs/fit-large-tables.md
  - Predict:
      - docs/predict-intervals.md
      - docs/decide-among-classes.md
      - docs/predict-amounts.md
      - docs/predict-durations.md
      - docs/predict-ratings.md
      - docs/predict-several-targets.md
      - docs/forecast-series.md
      - docs/combine-forecasts.md
      - docs/estimate-an-effect.md
  - After the fit:
      - docs/judge-a-model.md
      - docs/explain-a-model.md
      - docs/save-and-ship.md
  - Reference:
      - docs/reference.md
      - docs/ensembles.md
      - docs/learners.md
      - docs/metrics.md
      - docs/command-line.md
      - docs/specs.md
      - docs/file-format.md
      - docs/limits.md
      - docs/benchmarks.md
      - docs/changelog.md
  - Extend:
      - docs/plugins.md
      - docs/composing.md
      - docs/architecture.md
      - docs/plugin-reference.md

not_in_nav: |
  examples/*/README.md
  tests/reference/README.md

validation:
  anchors: warn
  unrecognized_links: warn

markdown_extensions:
  - pymdownx.highlight:
      use_pygments: false
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., plugins]
          options:
            docstring_style: numpy
            # The fields of an attrs class are no signature to a static reader. Tests check them.
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            docstring_section_style: list
            extensions: [docs/site_hooks.py]
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false
