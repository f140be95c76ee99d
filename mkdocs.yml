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
            # Members that connect the package's own parts.
            filters:
              - "!^_"
              - "!^(balanced|draw|loaded|of|once.*|polygons|square_numbers|take|thinned)$"
              - "!^(values_at|values_on|with_components)$"
nav:
  - Start here: index.md
  - Guides:
      - Your data: data.md
      - Choosing a method: choosing.md
      - Many species, large maps: scale.md
      - Saved models: models.md
      - Future layers: future.md
      - Size, growth and other marks: marks.md
      - Many layers: screening.md
      - The command line: command-line.md
      - Coming from spatstat: spatstat.md
      - Coming from MaxEnt: maxent.md
  - Results:
      - Reading the results: results.md
      - Wording them in a paper: paper.md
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
