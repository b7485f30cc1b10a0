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
      - docs/choosing.md
      - docs/coming-from.md
      - examples/README.md
  - Without Python:
      - docs/command-line.md
      - docs/specs.md
      - docs/report.md
  - What is computed:
      - docs/methods.md
      - docs/holding-out.md
      - docs/combining.md
      - docs/real-time.md
      - docs/metrics.md
      - docs/boosting.md
      - docs/uncertainty.md
      - docs/decisions.md
      - docs/explaining.md
      - docs/importance.md
  - Learners:
      - docs/presets.md
      - docs/trees.md
      - docs/linear.md
      - docs/linear-bma.md
      - docs/net.md
      - docs/kernels.md
      - docs/libraries.md
  - Real work:
      - docs/tables.md
      - docs/encoding.md
      - docs/transform.md
      - docs/counts.md
      - docs/causal.md
      - docs/saving.md
      - docs/shipping.md
      - docs/long-fits.md
      - docs/limits.md
      - docs/benchmarks.md
      - docs/changelog.md
  - Extending:
      - docs/plugins.md
      - docs/composing.md
      - docs/architecture.md
  - Reference:
      - docs/reference.md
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
