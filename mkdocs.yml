site_name: spatialsdr
site_description: Which few combinations of covariate maps explain a spatial point pattern?
strict: true
validation:
  anchors: warn
  omitted_files: warn
theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 2
markdown_extensions:
  - toc: { permalink: true }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            # Parameters that explain themselves are listed without a type or a description.
            docstring_options: { warnings: false }
            docstring_section_style: list
            inherited_members: true
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            heading_level: 3
            # Members of Sample, Covariates and ChessboardSplit that connect the package's own parts.
            filters:
              - "!^_"
              - "!^(balanced|loaded|polygons|square_numbers|take|thinned|values_at|values_on)$"
nav:
  - Start here: index.md
  - Paths:
      - A forest plot: forest.md
      - Records and climate: records.md
      - Deaths, recruits and growth: outcomes.md
  - Guides:
      - Your data: data.md
      - Reading the results: results.md
      - Choosing a method: choosing.md
      - Saved models and tables: models.md
      - Many layers: screening.md
      - Many cores, large maps: scale.md
      - The command line: command-line.md
      - From R: r.md
      - Limits: limits.md
  - Methods:
      - How it works: methods.md
      - The solver: solver.md
  - Evidence:
      - Accuracy: accuracy.md
      - Speed: speed.md
      - Published reduction tables: study-reduction.md
      - Published joint screening table: study-joint.md
      - Published additive screening tables: study-additive.md
  - Reference: reference.md
