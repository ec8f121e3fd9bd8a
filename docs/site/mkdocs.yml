# From the repository's root: mkdocs build --strict -f docs/site/mkdocs.yml
site_name: cotjax
docs_dir: ..
site_dir: ../../dist/site
exclude_docs: /site/
use_directory_urls: false # so that the pages open from the disk
theme: readthedocs
hooks: [pages.py]

nav:
  - Home: index.md
  - tutorial.md
  - Guides:
      - guides/automata.md
      - guides/strings.md
      - guides/paper.md
      - guides/certificates.md
      - guides/sequence-models.md
      - guides/extending.md
      - guides/proofs.md
      - guides/language-models.md
      - guides/asking.md
      - guides/auditing.md
      - guides/harnesses.md
      - guides/span.md
      - guides/faults.md
      - guides/rewards.md
      - guides/probes.md
      - guides/sweeps.md
  - Results:
      - results/experiment.md
      - results/ladder.md
      - results/transformers.md
      - results/families.md
      - results/strings.md
      - results/proofs.md
      - results/language-models.md
      - results/learnability.md
      - results/supervision.md
      - results/faults.md
      - results/benchmarks.md
  - Reference:
      - reference/commands.md
      - reference/files.md
      - reference/automata.md
      - reference/strings.md
      - reference/sequence-models.md
      - reference/proofs.md
      - reference/rewards.md
      - reference/language-models.md
      - reference/asking.md
      - reference/servers.md
      - reference/prompts-and-replies.md
      - reference/faults.md
      - reference/span.md
      - reference/api.md
      - reference/glossary.md
      - reference/architecture.md
      - CHANGELOG.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [../..]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            members_order: source
            filters: ["!^_"]
            docstring_section_style: list
            docstring_options: { warn_missing_types: false }
