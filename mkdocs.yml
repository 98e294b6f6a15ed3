site_name: markovcat
site_description: Markov kernels as string diagrams
theme:
  name: readthedocs
  highlightjs: false  # it would load from another site
  navigation_depth: 2

nav:
  - Home: index.md
  - Tutorials:
      - For the category theorist: tutorials/category-theorist.md
      - For the causal analyst: tutorials/causal-analyst.md
      - For the teacher: tutorials/teacher.md
      - The treated, and mediation: tutorials/counterfactuals.md
      - From a trial to its cohort: tutorials/fusion.md
  - Prove an identity:
      - Diagrams: diagrams.md
      - Proofs: proofs.md
      - Theorem files: theorems.md
      - Independence and statistics: statistics.md
  - Find a formula:
      - Causal models: models.md
      - Questions: questions.md
      - Separation and adjustment: adjustment.md
      - Identification: identification.md
      - Counterfactuals: counterfactuals.md
      - Data fusion: fusion.md
  - Get a number from data:
      - Data: data.md
      - Estimation: estimation.md
      - Bounds and instruments: bounds.md
      - Testing a graph: testing.md
  - Compute in a known model:
      - Queries and samples: queries.md
      - Finite tables: finite.md
      - Continuous kernels: continuous.md
      - Your own backend: backends.md
  - Make a figure or an article:
      - Drawing: drawing.md
  - Judge how far to trust it:
      - What the checker trusts: checker.md
      - Limits: limits.md
      - Accuracy of estimates: accuracy.md
      - Other studies: evidence.md
      - Benchmarks: benchmarks.md
  - Look something up:
      - The command line: cli.md
      - Model files and other libraries: formats.md
      - API: api.md
      - Glossary: glossary.md
      - The paper: paper.md
  - Change the code:
      - Contributing: contributing.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

extra_css: [manual.css]
hooks: [docs/hooks.py]
exclude_docs: |
  /hooks.py
  __pycache__/

markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [unpack_typeddict]
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_labels: false
            show_bases: false
            show_if_no_docstring: true
            show_attribute_values: false
            merge_init_into_class: true
            members_order: source
            filters: ["!^_"]
