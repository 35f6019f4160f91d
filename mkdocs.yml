site_name: napari-pathlens
strict: true
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            merge_init_into_class: true
            separate_signature: true
            line_length: 90
hooks:
  - scripts/list_commands.py
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - index.md
  - Start:
      - start/install.md
      - start/first-review.md
  - How to:
      - how-to/open.md
      - how-to/domains.md
      - how-to/look.md
      - how-to/annotate.md
      - how-to/glands.md
      - how-to/compare.md
      - how-to/report.md
      - how-to/subtype.md
      - how-to/train.md
      - how-to/cohort.md
  - Concepts:
      - concepts/glossary.md
      - concepts/domains.md
      - concepts/cards.md
      - concepts/extending.md
      - concepts/statistics.md
      - concepts/subtype.md
  - Reference:
      - reference/commands.md
      - reference/python.md
      - api.md
      - reference/sections.md
      - reference/slides.md
      - reference/pathways.md
      - reference/annotations.md
      - reference/results.md
      - reference/exports.md
      - reference/subtype.md
      - reference/batches.md
      - reference/limits.md
      - reference/benchmarks.md
      - reference/credits.md
      - code.md
