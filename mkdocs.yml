# uv run --group docs mkdocs build    writes the manual to output/manual; `serve` shows it live.
site_name: Wide Margin
site_dir: output/manual
strict: true
use_directory_urls: false # So that the pages also open straight from the disk.

nav:
  - Overview: index.md
  - Using it:
      - migrating.md
      - kernels.md
      - tuning.md
      - many-fits.md
      - explaining.md
      - cluster.md
      - command.md
      - command-results.md
      - other-tools.md
      - deployment.md
      - formats.md
      - performance.md
  - Learning:
      - guide.md
  - Reference:
      - reference/svm_estimators.md
      - reference/svm_calibration.md
      - reference/svm_datasets.md
      - reference/svm_kernels.md
      - reference/svm_models.md
      - reference/svm_multiclass.md
      - reference/svm_plots.md
      - reference/svm_selection.md
      - reference/svm_solvers.md
      - reference/svm_solvers.linear.md
      - reference/svm_solvers.losses.md
      - reference/svm_solvers.objectives.md
      - reference/svm_solvers.textbook.md
  - Developing:
      - architecture.md
      - Contributing: CONTRIBUTING.md
  - Changelog: CHANGELOG.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

hooks: [docs/repository_pages.py]
exclude_docs: "*.py\n__pycache__/"
watch: [README.md, CONTRIBUTING.md, packages, apps]

theme:
  name: readthedocs
  highlightjs: false # Pygments colours the code, so that the pages load nothing from other sites.
  navigation_depth: 2
extra_css: [manual.css]

markdown_extensions:
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
  - tables
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            extensions: [docs/docstring_forms.py, griffe_inherited_docstrings]
            filters: ["!^_"]
            inherited_members: true
            line_length: 100
            members_order: [__all__, source]
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false
